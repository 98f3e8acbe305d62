"""Expand a phrase to the respellings, homophones and paraphrases that the corpus holds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from danvec.conf.errors import DanvecError
from danvec.model.encoder import GruEncoder
from danvec.model.explaining import NeighbourChooser
from danvec.model.index import Index
from danvec.model.removals import Removals
from danvec.model.respellings import Form, Respeller, bare, literal
from danvec.model.shard_table import TEXTS

VARIANTS = pa.schema(
    [
        ("seed", pa.string()),
        ("variant", pa.string()),
        ("kind", pa.string()),
        ("score", pa.float64()),
        ("count", pa.int64()),
        ("example", pa.string()),
        TEXTS.field("seen_at"),
    ]
)
_MAX_SEED = 32
_PARAPHRASES = 20
_PARAPHRASE_WEIGHT = 0.8  # a text from the same moments is a weaker lead than one that is spelt alike
_CLEARLY_RELATED = 0.4  # cosine similarity
_SIGHTINGS = 3


class VariantFinder:
    def __init__(self, encoder: GruEncoder, index: Index, chooser: NeighbourChooser, removals: Removals) -> None:
        self._encoder, self._index, self._chooser, self._removals = encoder, index, chooser, removals
        self._respeller = Respeller(encoder.vocabulary)

    def variants(self, seed: str, min_score: float, limit: int) -> pa.Table:
        """The seed's own row, then its best variants. `count` is of the comments that hold one."""
        matches = self.matches(seed)
        matches = matches[matches["score"] >= min_score].sort_values(["count", "text"], ascending=[False, True])
        grouped = matches.groupby("variant", sort=False).agg(
            kind=("kind", "first"), score=("score", "first"), count=("count", "sum"), example=("posted", "first")
        )
        best = grouped.sort_values(["score", "count"], ascending=False, kind="stable").head(limit)
        places = matches[matches["variant"].isin(best.index)].groupby("variant").head(_SIGHTINGS)
        seen_at = places.groupby("variant")["seen_at"].apply(
            lambda lists: [at for ats in lists for at in ats][:_SIGHTINGS]
        )
        rows = best.assign(seed=seed, seen_at=seen_at).reset_index()
        return pa.Table.from_pylist(rows.to_dict("records"), VARIANTS)

    def matches(self, seed: str) -> pd.DataFrame:
        """One row for each text that holds a `variant`, with that variant's `kind` and `score`."""
        text = self._encoder.normalise(seed)
        phrase = self._encoder.vocabulary.fold(bare(text))
        if not 1 <= len(phrase) <= _MAX_SEED:
            raise DanvecError(f"A seed must have 1 to {_MAX_SEED} characters, and {seed[:40]!r} has {len(phrase)}.")
        vector = self._encoder.encode([text])
        spelt = self._spelt_alike(text, phrase, vector[0])
        (answer,) = self._chooser.explain([text], _PARAPHRASES)
        others = pd.DataFrame(answer.hits, columns=[*TEXTS.names, "score"]).astype({"score": float, "count": int})
        others = others.assign(variant=others["text"], kind="paraphrase", score=_PARAPHRASE_WEIGHT * others["score"])
        return pd.concat([*spelt, others]).drop_duplicates("text")

    def _spelt_alike(self, text: str, phrase: str, vector: np.ndarray) -> list[pd.DataFrame]:
        coarse, fine = self._respeller.sieves(phrase)
        rest = self._index.matching(coarse)
        rest = self._removals.screen_table(rest.filter(pc.match_substring_regex(rest["text"], fine)).combine_chunks())
        exact = pc.match_substring_regex(rest["text"], literal(text))
        found = [rest.filter(exact).to_pandas().assign(variant=text, kind="seed", score=1.0)]
        rest = rest.filter(pc.invert(exact))
        for form in self._respeller.forms(phrase):
            if not len(rest):
                break
            pattern = self._respeller.pattern(form)
            if len(holding := rest.filter(holds := pc.match_substring_regex(rest["text"], pattern))):
                spans = pd.DataFrame(pc.extract_regex(holding["text"], pattern).to_pylist())
                rated = self._rate(spans.drop_duplicates("span"), form, len(phrase), vector)
                found.append(holding.to_pandas().assign(variant=spans["span"]).join(rated, on="variant"))
                rest = rest.filter(pc.invert(holds))
        return [frame for frame in found if len(frame)]

    def _rate(self, spans: pd.DataFrame, form: Form, length: int, vector: np.ndarray) -> pd.DataFrame:
        """Many words sound like a short phrase by chance, so there the model must find them related too."""
        stand_ins = spans.drop(columns="span").to_numpy()
        likeness = 1 - np.array([self._respeller.cost(form, row) for row in stand_ins]) / length
        by_sound = np.array([self._respeller.is_by_sound(form, row) for row in stand_ins])
        related = (self._encoder.encode(spans["span"].tolist()) @ vector / _CLEARLY_RELATED).clip(0, 1)
        by_chance = np.where(by_sound | (form.cost > 0), min(1, 1.5 * 0.5 ** (length - 1)), 0.02)
        kind = np.where(form.cost > 0, "typo", np.where(by_sound, "homophone", "respelling"))
        return pd.DataFrame({"kind": kind, "score": 0.99 * likeness * (1 - by_chance * (1 - related))}, spans["span"])
