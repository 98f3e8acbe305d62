"""Embed every distinct text with the trained model."""

from danvec.jobs.context import Outcome, Run
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table, write_table
from danvec.store.account import Account
from danvec.udfs.embed import embedded


def main(run: Run) -> Outcome:
    folder, trained = run.work / "embed", run.work.receipt("train")
    count = run.work.receipt("prepare").facts["texts"]
    folder.require_space(count * (2 * trained.facts["dimensions"] + 100))
    texts = read_table(run.work / "prepare" / "texts")
    vectors = texts.withColumn("vector", embedded("text", run.work / "train" / "model", trained.id))
    # Vectors do not compress.
    written = write_table(vectors, folder / "vectors", compression="none")
    return Outcome([Account("texts", count, written.count())])


if __name__ == "__main__":
    submit("embed")
