"""Embed every distinct text with the trained model."""

from danvec.jobs.context import Outcome, Run
from danvec.jobs.pipeline import submit
from danvec.jobs.session import read_table, write_table
from danvec.store.account import Account
from danvec.store.files import require_space
from danvec.udfs.embed import embedded


def main(run: Run) -> Outcome:
    folder, trained = run.work_folder, run.work.receipt("train")
    count = run.work.receipt("prepare").facts["texts"]
    require_space(folder, count * (2 * trained.facts["dimensions"] + 100))
    texts = read_table(folder / "prepare/texts")
    vectors = texts.withColumn("vector", embedded("text", folder / "train/model", trained.id))
    # Vectors do not compress.
    written = write_table(vectors, folder / "embed/vectors", compression="none")
    return Outcome([Account("texts", count, written.count())])


if __name__ == "__main__":
    submit("embed")
