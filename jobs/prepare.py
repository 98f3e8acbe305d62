"""From comments as posted to training windows, distinct texts and held-out moments."""

from dataclasses import asdict

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from danvec.conf.errors import DanvecError
from danvec.jobs import grouping
from danvec.jobs.context import Outcome, Run
from danvec.jobs.pipeline import submit
from danvec.jobs.reach import comments_table
from danvec.jobs.session import write_table
from danvec.jobs.splits import with_split
from danvec.jobs.texts import distinct_texts, spellings_of, write_judged
from danvec.model.removals import Removals
from danvec.model.vocabulary import Vocabulary
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.udfs.text import character_counts, packed

_MIN_PAIRED_COMMENTS = 20
_COMMENTS_PER_FILE = 65_536


def main(run: Run) -> Outcome:
    settings, folder, batches = run.settings.prepare, run.work / "prepare", run.store.comments.batches
    removals = Removals(**run.store.removed)
    judged, account = write_judged(comments_table(run, batches), settings, removals, folder / "comments")
    kept = account.rows_out
    if kept < _MIN_PAIRED_COMMENTS:
        raise DanvecError(f"Too little data: training needs at least {_MIN_PAIRED_COMMENTS} comments ({account}).")

    # Split before filtering, so that models with different text rules can be compared on the same videos.
    comments = with_split(judged, settings).where(F.col("dropped").isNull())
    sizes = comments.groupBy("split").agg(F.count("*").alias("comments"), F.count_distinct("video_id").alias("videos"))
    splits = {row.split: {"comments": row.comments, "videos": row.videos} for row in sizes.orderBy("split").collect()}
    training = comments.where(F.col("split") == "train")
    vocabulary = Vocabulary.from_counts(character_counts(training), settings.max_tokens, settings.fold_script)
    (folder / "vocabulary.json").write_record(asdict(vocabulary))
    paired, alone = write_windows(grouping.windows(training, settings), vocabulary, folder / "windows")
    if paired < _MIN_PAIRED_COMMENTS:
        raise DanvecError(
            f"Too little data: only {paired} comments have a different one in their {settings.window_s:g} s window "
            f"(prepare.window_s), and training needs {_MIN_PAIRED_COMMENTS}."
        )
    trained = splits["train"]["comments"]
    unpaired = {"held_out": kept - trained, "alone_in_window": alone, "repeated_in_window": trained - paired - alone}

    for split in ("validation", "test"):
        write_table(grouping.moments(comments, split), folder / split)
    spellings = write_table(spellings_of(comments, F.col("split") == "train", len(batches)), folder / "spellings")
    texts = write_table(distinct_texts(spellings), folder / "texts")
    text_count, counted = texts.agg(F.count("*"), F.sum("count")).collect()[0]
    return Outcome(
        [
            account,
            Account("comments for windows", kept, paired, unpaired),
            Account("comments for texts", kept, text_count, {"counted_with_same_text": counted - text_count}),
        ],
        {
            "splits": splits,
            "texts": text_count,
            "window_comments": paired,
            "characters": len(vocabulary.characters),
            "batches": len(batches),
        },
    )


def write_windows(windows: DataFrame, vocabulary: Vocabulary, location: Location) -> tuple[int, int]:
    """Shuffle and write the windows that hold a pair. Returns the comments in them, and those left alone."""
    windows = windows.persist()
    comments: dict[bool, int] = dict(windows.groupBy(F.col("size") > 1).sum("size").collect())
    paired, alone = comments.get(True, 0), comments.get(False, 0)
    # A file is one row group: Petastorm's unit of sharding, and the pool that a batch is drawn from.
    shuffled = windows.where(F.col("size") > 1).repartition(1 + paired // _COMMENTS_PER_FILE, "draw")
    write_table(packed(shuffled.sortWithinPartitions("draw"), vocabulary), location)
    windows.unpersist()
    return paired, alone


if __name__ == "__main__":
    submit("prepare")
