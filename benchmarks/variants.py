"""Plant variants of real phrases in the real corpus, and rank its texts for each phrase by three methods.

    python benchmarks/variants.py --store DIR --scratch NEW_FOLDER

It adds the planted comments to a copy of the store with `reindex`. Texts that hold the seed itself are left out.
Real variants that were not planted count as wrong for every method, so precision is a lower bound.
"""

import argparse
import os
import random
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import opencc
import pandas as pd
import pyarrow.compute as pc
from pypinyin import lazy_pinyin
from rapidfuzz import fuzz, process
from release import opened

from danvec import cli
from danvec.jobs.report import table
from danvec.model.baselines import TfIdf
from danvec.model.explaining import NeighbourChooser
from danvec.model.removals import Removals
from danvec.model.variants import VariantFinder

_SEEDS_PER_LENGTH = 6
_LENGTHS = (2, 3, 4, 5, 6)
_EACH_KIND = 3
_DEPTH = 100


def disguises(common: str, chance: random.Random) -> dict[str, Callable[[str], str]]:
    alike, traditional = defaultdict(list), opencc.OpenCC("s2t")
    for character in common:
        alike[lazy_pinyin(character)[0]].append(character)

    def change(seed: str, how: Callable[[str], str], count: int = 1) -> str:
        places = chance.sample(range(len(seed)), min(count, len(seed)))
        return "".join(how(character) if place in places else character for place, character in enumerate(seed))

    def homophone(character: str) -> str:
        return chance.choice(alike[lazy_pinyin(character)[0]] or [character])

    return {
        "marks between": lambda seed: chance.choice(" .*/♂").join(seed),
        "traditional": traditional.convert,
        "one homophone": lambda seed: change(seed, homophone),
        "all homophones": lambda seed: change(seed, homophone, len(seed)),
        "pinyin": lambda seed: change(seed, lambda character: lazy_pinyin(character)[0]),
        "initial": lambda seed: change(seed, lambda character: lazy_pinyin(character)[0][0]),
        "any wrong character": lambda seed: change(seed, lambda _: chance.choice(common)),
    }


def plant(store: Path) -> pd.DataFrame:
    """A third of the variants stand alone, and the rest inside real comments."""
    (encoder, index), chance = opened(store), random.Random(0)
    known = index.texts(attested=True).to_pandas().sort_values("text")
    chinese = known[known["text"].str.fullmatch(r"[一-鿿]+") & known["videos"].between(10, 100)]["text"]
    chinese = chinese[chinese.map(lambda text: len(set(text)) == len(text))]
    seeds = [
        seed for n in _LENGTHS for seed in chance.sample(chinese[chinese.str.len() == n].tolist(), _SEEDS_PER_LENGTH)
    ]
    hosts, rows = known["text"][known["text"].str.len() > 5].tolist(), []
    for kind, disguise in disguises(encoder.vocabulary.characters[:3500], chance).items():
        for seed in seeds:
            for host in ["", *chance.sample(hosts, _EACH_KIND - 1)]:
                cut = chance.randint(0, len(host))
                rows.append((seed, kind, encoder.normalise(host[:cut] + disguise(seed) + host[cut:])))
    planted = pd.DataFrame(rows, columns=["seed", "kind", "text"]).drop_duplicates("text")
    return planted[[seed not in text for seed, text in zip(planted["seed"], planted["text"], strict=True)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--store", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, required=True)
    arguments = parser.parse_args()
    planted, store = plant(arguments.store), arguments.scratch / "store"
    shutil.copytree(arguments.store, store, copy_function=os.link, ignore=shutil.ignore_patterns("work", ".*"))
    planted[["text"]].assign(video_id="planted", offset_s=0.0).to_parquet(arguments.scratch / "planted.parquet")
    cli.main(["reindex", str(arguments.scratch / "planted.parquet"), "--store", str(store)])

    encoder, index = opened(store)
    finder = VariantFinder(encoder, index, NeighbourChooser(encoder, index, Removals()), Removals())
    corpus = index.texts()["text"]
    texts = corpus.to_pylist()
    tfidf = TfIdf(texts[:: len(texts) // 200_000 + 1])
    vectors = tfidf.encode(texts).tocsc()

    def best(scores: np.ndarray, seed: str) -> list[str]:
        scores[pc.match_substring(corpus, seed).to_numpy()] = -1
        return [texts[row] for row in sorted(np.argpartition(-scores, _DEPTH)[:_DEPTH], key=lambda row: -scores[row])]

    def ours(seed: str) -> list[str]:
        found = finder.matches(seed).query("kind != 'seed'")
        return found.sort_values("score", ascending=False, kind="stable")["text"].head(_DEPTH).tolist()

    def by_edits(seed: str, scorer: Callable[..., float]) -> list[str]:
        scores = process.cdist([seed], texts, scorer=scorer, score_cutoff=30)[0]
        return best(scores * (pc.utf8_length(corpus).to_numpy() >= len(seed)), seed)

    methods = {
        "danvec": ours,
        "Edit distance, whole text": lambda seed: by_edits(seed, fuzz.ratio),
        "Edit distance, best substring": lambda seed: by_edits(seed, fuzz.partial_ratio),
        "TF-IDF": lambda seed: best((vectors @ tfidf.encode([seed]).T).toarray().ravel(), seed),
    }
    columns = {}
    for name, method in methods.items():
        ranks = {seed: {text: rank for rank, text in enumerate(method(seed))} for seed in planted["seed"].unique()}
        rank = pd.Series([ranks[row.seed].get(row.text, np.inf) for row in planted.itertuples()], planted.index)
        found = rank < _DEPTH
        columns[name] = {
            "Precision of the first 10": (rank < 10).sum() / (10 * len(ranks)),
            f"Recall in the first {_DEPTH}": found.mean(),
            **{f"… {kind}": share for kind, share in found.groupby(planted["kind"], sort=False).mean().items()},
            **{f"… seeds of {n}": share for n, share in found.groupby(planted["seed"].str.len()).mean().items()},
        }
    print(f"{len(planted)} planted comments for {planted['seed'].nunique()} seeds, among {len(texts):,} texts")
    print(
        table(
            ["", *columns],
            [(name, *(f"{share:.2f}" for share in row)) for name, row in pd.DataFrame(columns).iterrows()],
        )
    )


if __name__ == "__main__":
    main()
