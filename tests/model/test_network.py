from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from danvec.conf.settings import ModelSettings, TrainSettings
from danvec.model.decoder import Decoder
from danvec.model.encoder import GruEncoder
from danvec.model.gru import CharacterGru
from danvec.model.losses import SHARPNESS, Objective, contrastive_loss
from danvec.model.network import Network
from danvec.model.optimisers import make_optimisers
from danvec.model.ranks import Ranks
from danvec.model.vocabulary import Vocabulary
from danvec.model.windows import Windows

VOCABULARY = Vocabulary("abcdef", "", "", 8)
TEXTS = ["abc", "f", "abcdefab", "aa", "fed"]
TOKENS = VOCABULARY.tokenise(TEXTS)
WINDOWS = Windows(np.array([3, 2]), TOKENS, np.array([7, 8, 7, 0, 0]))


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = Network(ModelSettings(dimensions=16, ngram_rows=64, gru_units=8), len(VOCABULARY), with_decoder=True)
    network.ngrams.randomise()
    return network


def test_the_gru_equals_pytorchs_own():
    ours, theirs = CharacterGru(7, 5, 6), nn.GRU(5, 6)
    theirs.weight_ih_l0, theirs.bias_ih_l0 = ours.from_input.weight, ours.from_input.bias
    theirs.weight_hh_l0, theirs.bias_hh_l0 = ours.from_state.weight, ours.from_state.bias
    initial = torch.randn(len(TEXTS), 6)
    texts = torch.tensor(TOKENS.ids).split(TOKENS.lengths.tolist())
    expected = [theirs(ours.embedding(ids), state[None])[0] for ids, state in zip(texts, initial, strict=True)]
    torch.testing.assert_close(ours(TOKENS, initial, every_state=True), torch.cat(expected))
    torch.testing.assert_close(ours(TOKENS, initial), torch.stack([states[-1] for states in expected]))


@given(st.lists(st.text("ab", min_size=1, max_size=5), min_size=1, max_size=12), st.booleans())
def test_sharing_prefixes_changes_no_state_and_no_gradient(texts, ordered):
    gru, tokens = CharacterGru(7, 5, 6), VOCABULARY.tokenise(sorted(texts) if ordered else texts)
    shared, apart = (gru(tokens, initial, every_state=True) for initial in (None, torch.zeros(len(texts), 6)))
    torch.testing.assert_close(shared, apart)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.square().sum(), gru.parameters()) for each in (shared, apart))
    )
    with torch.no_grad():
        torch.testing.assert_close(gru(tokens), apart[np.cumsum(tokens.lengths) - 1])


@pytest.mark.parametrize("scale", [0.3, 3, 100])
def test_the_fused_steps_give_the_same_states_even_when_gates_saturate(scale, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    random, gru = np.random.default_rng(0), CharacterGru(7, 5, 68)
    nn.init.normal_(gru.embedding.weight, std=scale)
    tokens = VOCABULARY.tokenise(sorted("".join(random.choice(list("abcdef"), 1 + n % 8)) for n in range(4000)))
    plain = gru(tokens, every_state=True)
    with torch.no_grad():
        fused = gru(tokens, every_state=True)
    assert not torch.equal(fused, plain)
    torch.testing.assert_close(fused, plain, atol=1e-5, rtol=0)


def test_the_tables_gradient_is_the_mean_of_the_ranks_true_ones(network):
    table, batches = network.ngrams, [TOKENS, VOCABULARY.tokenise(["fab", "abc"])]
    outers, sent = [torch.randn(len(tokens), 16) for tokens in batches], []

    def losses():
        return ((table(tokens) * outer).sum() for tokens, outer in zip(batches, outers, strict=True))

    first_rank, second_rank = (lambda rows: sent.append(rows) or [rows]), (lambda rows: [sent.pop(0), rows])
    for loss, gather in zip(losses(), [first_rank, second_rank], strict=True):
        loss.backward()
        rows, gradient = table.gradient(gather)
    # The table is linear, so its gradient predicts the effect of any change exactly.
    before, change = sum(losses()), torch.randn_like(table.rows.weight)
    table.rows.weight += change
    torch.testing.assert_close((gradient * change[rows]).sum(), (sum(losses()) - before) / 2, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("chance", [0, 0.5])
def test_the_contrastive_loss_and_its_gradient_follow_the_formula(chance):
    units = nn.functional.normalize(torch.randn(5, 4)).requires_grad_()
    weights = torch.zeros(5, 5)
    weights[0, 1], weights[1, 2], weights[3, 4] = 1, 1, 1  # comments 0 and 2 have one sender
    weights += weights.T.clone()
    company = 1 + weights.sum(dim=1)
    weights /= (company[:, None] * company).sqrt()
    window = torch.tensor([0, 0, 0, 1, 1])
    scores = SHARPNESS * units @ units.T
    strangers = (scores.exp() * (window[:, None] != window)).sum(dim=1, keepdim=True)
    likelihood = chance + (1 - chance) * scores.exp() / ((1 + strangers) / 5)
    expected = -(weights * likelihood.log()).sum() / weights.sum() / (1 - chance)
    actual = contrastive_loss(units, WINDOWS, chance)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(torch.autograd.grad(actual, units), torch.autograd.grad(expected, units))


@pytest.mark.parametrize("similarity", ["contrastive", "cosine", "none"])
def test_the_gpu_path_learns_in_mixed_precision(network, similarity):
    settings = TrainSettings(similarity=similarity, decoded_share=1)
    optimisers = make_optimisers(network, settings, 5, Ranks(0, 1, torch.device("cpu")))
    objective, losses = Objective(network, settings), []
    for _ in range(30):
        with torch.autocast("cpu", torch.bfloat16):
            losses.append(objective(WINDOWS, np.random.default_rng(0)))
        losses[-1].backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    assert losses[-1] < losses[0] - 0.3


def test_the_decoder_learns_to_spell_its_vectors():
    torch.manual_seed(0)
    decoder, vectors = Decoder(7, 8, 32), torch.randn(len(TEXTS), 32)
    optimiser = torch.optim.Adam(decoder.parameters(), 0.03)
    for _ in range(100):
        optimiser.zero_grad()
        decoder.loss(vectors, TOKENS).backward()
        optimiser.step()
    assert [VOCABULARY.spell(ids) for ids in decoder.generate(vectors, 8)] == TEXTS


def test_every_weight_of_the_decoder_gets_a_gradient_from_common_characters_alone():
    decoder = Decoder(3000, 8, 16)
    decoder.loss(torch.randn(len(TEXTS), 16), TOKENS).backward()
    assert all(weight.grad is not None for weight in decoder.parameters())


def test_a_vector_depends_on_its_text_alone_and_survives_saving(network, tmp_path):
    encoder = GruEncoder(network, VOCABULARY, fold_repeats=True)
    encoder.save(tmp_path)
    loaded = GruEncoder.load(tmp_path)
    one_by_one = np.vstack([loaded.encode([text]) for text in TEXTS])
    np.testing.assert_allclose(loaded.encode(TEXTS), one_by_one, atol=1e-6)
    np.testing.assert_allclose(encoder.encode(TEXTS), one_by_one, atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(one_by_one, axis=1), 1, atol=1e-6)
