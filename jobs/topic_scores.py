"""Score every representation and method against known classes."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.conf.loading import load_settings
from danvec.conf.topics import MAX_TOPICS, REPRESENTATIONS, TopicSettings
from danvec.jobs.context import say
from danvec.jobs.report import table
from danvec.jobs.topic_inputs import VIDEOS
from danvec.jobs.topic_videos import expanded_videos, sampled
from danvec.model.topics.corpus import TooLittleText
from danvec.model.topics.model import TopicModel
from danvec.model.topics.scores import acc_and_nmi
from danvec.model.topics.words import Text, read_videos, segment


def main(arguments: argparse.Namespace) -> Iterator[str]:
    """A table for each number of classes."""
    settings = load_settings(arguments.profile, arguments.set)
    if arguments.runs < 1 or not all(2 <= count <= MAX_TOPICS for count in arguments.classes):
        raise DanvecError(f"--runs must be at least 1, and --classes between 2 and {MAX_TOPICS}.")
    naming = {f"label{n}": [name] for n, name in enumerate([arguments.label, *arguments.hide])}
    layout = replace(
        VIDEOS, required=[*VIDEOS.required, *([n] for n in naming)], spellings={**VIDEOS.spellings, **naming}
    )
    with expanded_videos(arguments, settings, arguments.representations or ["all"], layout) as videos:
        names = videos.table.select(F.explode(F.array_compact(F.array(*naming)))).distinct().toArrow()[0]
        labelled = sampled(videos.table.where(F.col("label0").isNotNull()), settings.topics.sample).toArrow()
    labelled = without_names(labelled, names.to_pylist())
    sizes = Counter(labelled["label0"].to_pylist())
    if len(sizes) < 2:
        raise DanvecError(f"Scoring needs two classes or more, and the column {arguments.label} has {len(sizes)}.")
    representations = arguments.representations or _distinct_representations(labelled.column_names)
    for count in dict.fromkeys(min(count, len(sizes)) for count in arguments.classes):
        largest = pa.array([label for label, _ in sizes.most_common(count)])
        chosen = labelled.filter(pc.is_in(labelled["label0"], largest))
        classes = pc.index_in(chosen["label0"], largest).to_numpy()
        columns = []
        for representation in representations:
            say(f"cluster: scoring {representation} on {count} classes")
            texts = read_videos(chosen, representation)
            columns.append([score(texts, classes, m, settings.topics, arguments.runs) for m in arguments.methods])
        heading = f"ACC / NMI on {count} classes, {len(chosen):,} videos: mean ± deviation of {arguments.runs} runs"
        yield f"{heading}\n\n{table(['Method', *representations], zip(arguments.methods, *columns, strict=True))}\n"


def score(
    texts: Sequence[Text], classes: np.ndarray, method: str, settings: TopicSettings, runs: int, k: int | None = None
) -> str:
    """Every text counts, also those that the method left out. `k` is the number of classes unless given."""
    seeded = (settings.model_copy(update={"seed": settings.seed + run}) for run in range(runs))
    models = (TopicModel.fit(texts, k or int(classes.max()) + 1, method, each) for each in seeded)
    try:
        results = np.array([acc_and_nmi(model.assign(texts), classes) for model in models])
    except TooLittleText:
        return "too little text"
    return " / ".join(f"{values.mean():.3f}±{values.std():.3f}" for values in results.T)


def without_names(videos: pa.Table, names: Sequence[str]) -> pa.Table:
    """Leave out the tags and queries that are a class's name, and so give the answer away."""
    hidden = {"".join(segment(name)) for name in names}
    for column in {"tags", "queries"}.intersection(videos.column_names):
        lists = videos[column].to_pylist()
        fair = [[text for text in texts or () if "".join(segment(text)) not in hidden] for texts in lists]
        videos = videos.drop_columns(column).append_column(column, pa.array(fair, pa.list_(pa.string())))
    return videos


def _distinct_representations(columns: Sequence[str]) -> list[str]:
    """Of those that would read the same columns, the first."""
    first: dict[frozenset[str], str] = {}
    for representation, expansions in REPRESENTATIONS.items():
        first.setdefault(frozenset(expansions).intersection(columns), representation)
    return list(first.values())
