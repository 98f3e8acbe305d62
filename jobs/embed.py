"""Embed every distinct text with the trained model."""

import math

from pyspark.sql import functions as F

from danvec.jobs.context import Outcome, Run
from danvec.jobs.pipeline import submit
from danvec.jobs.session import spark
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.parts import part_names
from danvec.udfs.embed import embedded


def main(run: Run) -> Outcome:
    folder, trained = run.work / "embed", run.work.receipt("train")
    count = run.work.receipt("prepare").facts["texts"]
    folder.require_space(count * 2 * trained.facts["dimensions"])
    sizes = embed(run.work / "prepare" / "texts", folder / "vectors", run.work / "train" / "model", trained.id)
    return Outcome([Account("texts", count, sum(sizes.values()))], {"parts": sizes})


def embed(texts: Location, vectors: Location, model: Location, version: str) -> dict[str, int]:
    """Returns the number of texts in each part."""
    # By number, so that each task has an attested part, which is small, and a rare one.
    names = sorted(part_names(texts), key=lambda name: name.partition("-")[2])
    if not names:
        return {}
    tasks = math.ceil(len(names) / 2)
    parts = spark().range(len(names), numPartitions=tasks).select(F.lit(names)[F.col("id")].alias("part"))
    return dict(sorted(parts.select("part", embedded("part", texts, vectors, model, version)).collect()))


if __name__ == "__main__":
    submit("embed")
