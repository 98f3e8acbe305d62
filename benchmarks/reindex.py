"""What 1% more comments cost by `reindex`, and whether it answers as well as a rebuild with the same model.

    python benchmarks/reindex.py CORPUS_FOLDER NEW_FOLDER [--set KEY=VALUE]...

Half of the new comments are whole videos, and half are late comments scattered over all the others.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pipeline import stages
from release import opened
from timing import python

import danvec
from danvec.jobs.report import table

_FULL = ("ingest", "prepare", "embed", "index")
_QUERIES = 1000


def split(corpus: Path, folder: Path) -> None:
    comments, random = pq.read_table(corpus), np.random.default_rng(0)
    sizes = comments["video_id"].to_pandas().value_counts().sort_index().sample(frac=1, random_state=0)
    new_videos = pa.array(sizes.index[sizes.cumsum() <= 0.005 * len(comments)], pa.string())
    is_new = pc.is_in(comments["video_id"], new_videos).to_numpy()
    is_new = is_new | (random.random(len(comments)) < 0.01 - is_new.mean())
    for name, rows in (("old", comments.filter(~is_new)), ("new", comments.filter(is_new))):
        (folder / name).mkdir(parents=True)
        for part, batch in enumerate(rows.to_batches(1 << 20)):
            pq.write_table(pa.table(batch), folder / name / f"{part}.parquet")


def quality(folder: Path, queries: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The current release's texts, and the true scores of the ten nearest that it finds for each query."""
    (_, index), explainer = opened(folder), danvec.load(folder)
    vectors = explainer.encode(queries)
    hits = explainer.encode(index.search(vectors, 10)["text"].to_pylist()).reshape(len(queries), 10, -1)
    texts = index.texts().select(["text", "posted", "count", "videos"]).sort_by("text")
    return texts.to_pandas(), np.einsum("qd,qkd->qk", vectors, hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    arguments, options = parser.parse_known_args()
    folder, store = arguments.folder, arguments.folder / "store"
    split(arguments.corpus, folder)
    full = python("-m", "danvec", "run", folder / "old", "--store", store, *options)
    shutil.rmtree(store / "work")
    nightly = python("-m", "danvec", "reindex", folder / "old", folder / "new", "--store", store, *options).seconds
    queries = pd.read_parquet(folder / "new")["text"].sample(frac=1, random_state=0).head(_QUERIES).tolist()
    texts, scores = quality(store, queries)
    python("-m", "danvec", "reindex", "--rebuild", "--store", store, *options)
    rebuilt_texts, rebuilt_scores = quality(store, queries)
    cost = sum(end - start for stage, (start, end) in stages(full).items() if stage in _FULL)
    rows = [
        (f"{' + '.join(_FULL)}, seconds", f"{cost:.0f}"),
        ("reindex, whole command", f"{nightly:.1f} ({nightly / cost:.1%})"),
        ("Same texts, spellings and counts as a rebuild", texts.equals(rebuilt_texts)),
        ("Mean similarity of the ten nearest: reindexed, rebuilt", f"{scores.mean():.4f}, {rebuilt_scores.mean():.4f}"),
    ]
    print(table(["Measure", "Value"], rows))


if __name__ == "__main__":
    main()
