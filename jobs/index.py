"""Build ScaNN shards within a memory budget, and measure their recall against exact search."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from danvec.conf.settings import IndexSettings
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.pipeline import submit
from danvec.jobs.session import on_executors
from danvec.model.index import Shard
from danvec.model.recall import LADDER_FILE, Ladder, tune
from danvec.model.shard_build import rows_within
from danvec.store.account import Account
from danvec.store.files import unique_name
from danvec.store.location import Location
from danvec.udfs.index import Embedded, Span, build_one
from danvec.udfs.tables import ATTESTED, RARE

_QUERIES = 1000  # half to choose search settings, half to measure them
_SAMPLED_PARTS = 16  # a text's part follows from its hash, so any few are a fair sample


def main(run: Run) -> Outcome:
    folder, sizes = run.work / "index", run.work.receipt("embed").facts["parts"]
    source = Embedded(run.work / "prepare" / "texts", run.work / "embed" / "vectors", sizes)
    name, queries = write_queries(source, folder)
    shards = build(source, f"model-{run.work.receipt('train').id}", queries, run.settings.index, folder)
    listing, measured = tuned(dict.fromkeys(shards, folder), run.settings.index)
    say(f"index: recall@10 is {measured:.3f} over {len(shards)} shard(s)")
    return Outcome(
        [Account("texts", sum(sizes.values()), sum(shard.rows for shard in shards))],
        {"recall_at_10": measured, "queries": name, "shards": listing},
    )


def build(source: Embedded, model: str, queries: np.ndarray, settings: IndexSettings, folder: Location) -> list[Shard]:
    """As few shards as the budget allows. Well-attested texts and the rest never share one."""
    dimensions = queries.shape[1]
    folder.require_space(sum(source.sizes.values()) * (3 * dimensions // 2 + 200))
    capacity = rows_within(settings.shard_memory_mb, dimensions)
    plans = [spans for kind in (RARE, ATTESTED) for spans in even_shares(source.sizes_of(kind), capacity)]
    task = partial(build_one, source=source, model=model, queries=queries, target=settings.target_recall, folder=folder)
    return on_executors(task, plans, tasks=len(plans))


def even_shares(sizes: dict[str, int], capacity: int) -> Iterator[list[Span]]:
    """Cut parts of these sizes into runs of like length, none above `capacity`."""
    total = sum(sizes.values())
    count, bounds = math.ceil(total / capacity), list(pairwise(accumulate(sizes.values(), initial=0)))
    for number in range(count):
        low, high = number * total // count, (number + 1) * total // count
        yield [
            Span(part, max(low, start) - start, min(high, end) - start)
            for part, (start, end) in zip(sizes, bounds, strict=True)
            if start < high and low < end
        ]


def write_queries(source: Embedded, folder: Location) -> tuple[str, np.ndarray]:
    """A sample of the vectors, kept so that shards built on later nights are measured with the same ones."""
    random, total, draws = np.random.default_rng(0), sum(source.sizes.values()), []
    for kind in (RARE, ATTESTED):
        sizes = source.sizes_of(kind)
        sampled = dict(list(sizes.items())[:_SAMPLED_PARTS])
        for part, size in sampled.items():
            share = size / sum(sampled.values()) * sum(sizes.values()) / total
            draws.append((part, random.choice(size, min(size, math.ceil(share * _QUERIES)), replace=False)))
    drawn = np.concatenate(on_executors(lambda draw: source.vectors_of(*draw), draws))
    name, queries = unique_name("queries", ".npy"), random.permutation(drawn)[:_QUERIES]
    with folder.staged() as local:
        np.save(local / name, queries)
    return name, queries.astype(np.float32)


def tuned(shards: dict[Shard, Location], settings: IndexSettings) -> tuple[list[dict[str, Any]], float]:
    """From shards and the folders that hold them, their listing with the leaves to search, and its recall."""
    ladders = [Ladder.load((folder / shard.name / LADDER_FILE).fetched()) for shard, folder in shards.items()]
    leaves, measured = tune(ladders, settings.target_recall)
    return [asdict(replace(shard, leaves_searched=n)) for shard, n in zip(shards, leaves, strict=True)], measured


if __name__ == "__main__":
    submit("index")
