"""From comments as posted to training windows, distinct texts and held-out moments."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from operator import add
from typing import NamedTuple

import polars as pl

from danvec.conf.errors import DanvecError
from danvec.conf.settings import PrepareSettings
from danvec.jobs.comments import by_video, captured_comments, write_judged
from danvec.jobs.context import Outcome, Run
from danvec.jobs.frames import Frames, collected, each_numbered, read_frames, reduced, regrouped, written_frames
from danvec.jobs.pipeline import submit
from danvec.model.corpus import grouping, reuploads
from danvec.model.corpus.judging import KEPT
from danvec.model.corpus.splits import with_split
from danvec.model.corpus.texts import distinct_texts, spellings_of
from danvec.model.removals import Removals
from danvec.model.vocabulary import Vocabulary, character_counts
from danvec.store.account import Account
from danvec.store.location import Location
from danvec.store.parts import parts_in, write_part
from danvec.udfs.tables import write_texts, write_windows

_MIN_PAIRED_COMMENTS = 20
_MIN_TRAINING_SHARE = 0.5
_HELD_OUT = ("validation", "test")
_COMMENTS_PER_FILE = 72_000


class Survey(NamedTuple):
    """What the driver needs from the texts of the comments, gathered in one pass."""

    characters: Counter[str]  # of the training split
    moments: list[pl.DataFrame]  # of each held-out split

    @classmethod
    def of(cls, comments: pl.DataFrame) -> "Survey":
        training = comments["text"].filter(comments["split"] == "train").str.join().item()
        return cls(character_counts(training), [grouping.moments(comments, split) for split in _HELD_OUT])

    def merged(self, other: "Survey") -> "Survey":
        return Survey(
            self.characters + other.characters, list(map(grouping.first_moments, self.moments, other.moments))
        )


def main(run: Run) -> Outcome:
    settings, folder, batches = run.settings.prepare, run.work / "prepare", run.store.comments.batches
    videos = by_video(run, captured_comments(run), run.store.comments.rows())
    account = write_judged(videos, settings, Removals(**run.store.removed), folder / "comments")
    kept = account.rows_out
    if kept < _MIN_PAIRED_COMMENTS:
        raise DanvecError(f"Too little data: training needs at least {_MIN_PAIRED_COMMENTS} comments ({account}).")

    comments, splits = split_comments(parts_in(folder / "comments"), settings, kept)
    trained, (characters, moments) = splits["train"]["comments"], reduced(comments.map(Survey.of), Survey.merged)
    for split, sample in zip(_HELD_OUT, moments, strict=True):
        write_part(sample, folder / split)
    vocabulary = Vocabulary.from_counts(characters, settings.max_tokens, settings.fold_script)
    (folder / "vocabulary.json").write_record(asdict(vocabulary))
    windows = comments.map(
        lambda frame: grouping.packed(grouping.windowed(frame.filter(split="train"), settings), vocabulary)
    )
    paired, alone = shuffle_windows(windows, trained, folder / "windows")
    if paired < _MIN_PAIRED_COMMENTS:
        raise DanvecError(
            f"Too little data: only {paired} comments have a different one in their {settings.window_s:g} s window "
            f"(prepare.window_s), and training needs {_MIN_PAIRED_COMMENTS}."
        )
    unpaired = {"held_out": kept - trained, "alone_in_window": alone, "repeated_in_window": trained - paired - alone}

    spellings = written_frames(comments.map(partial(spellings_of, batches=len(batches))), folder / "spellings")
    distinct = regrouped(spellings, "text", kept).map(distinct_texts)
    texts = Account.total(each_numbered(distinct, partial(write_texts, folder=folder / "texts")))
    return Outcome(
        [
            account,
            Account("comments for windows", kept, paired, unpaired),
            Account("comments for texts", kept, texts.rows_out, texts.dropped),
        ],
        {
            "splits": splits,
            "texts": texts.rows_out,
            "window_comments": paired,
            "characters": len(vocabulary.characters),
            "batches": len(batches),
        },
    )


def split_comments(
    parts: list[Location], settings: PrepareSettings, rows: int
) -> tuple[Frames, dict[str, dict[str, int]]]:
    """The comments that were kept, each with its `split`, and the size of each split.

    Dropped comments count in the choice, so that models with different text rules are scored on the same videos.
    """
    originals = find_originals(parts, rows) if settings.split_by == "video" else {}
    sizes = split_sizes(parts, settings, originals)
    if settings.split_by == "video" and sum(sizes.filter(split="train")["judged"]) < _MIN_TRAINING_SHARE * sum(
        sizes["judged"]
    ):
        # With a handful of videos, the hash can hold out most of what there is to learn from.
        settings = settings.model_copy(update={"test_share": 0, "validation_share": 0})
        sizes = split_sizes(parts, settings, originals)
    comments = read_frames(parts).map(lambda frame: with_split(frame.filter(KEPT), settings, originals))
    splits = sizes.filter(pl.col("comments") > 0).drop("judged").rows_by_key("split", named=True, unique=True)
    return comments, {"train": {"comments": 0, "videos": 0}} | splits


def split_sizes(parts: list[Location], settings: PrepareSettings, originals: dict[str, str]) -> pl.DataFrame:
    def count(frame: pl.DataFrame) -> pl.DataFrame:
        counts = {"judged": pl.len(), "comments": KEPT.sum(), "videos": pl.col("video_id").filter(KEPT).n_unique()}
        return with_split(frame, settings, originals).group_by("split").agg(**counts)

    each = collected(read_frames(parts, ["video_id", "draw", "dropped"]).map(count))
    return each.group_by("split").agg(pl.all().cast(pl.Int64).sum()).sort("split")


def find_originals(parts: list[Location], rows: int) -> dict[str, str]:
    seen = read_frames(parts, ["video_id", "offset_s", "posted", "batch"]).map(reuploads.sightings)
    # These rows are narrow, so a task can take several times its usual number.
    shared = regrouped(seen, "text", rows // 4).map(reuploads.shared_texts)
    return reuploads.first_uploads(collected(regrouped(shared, "video_id", rows // 20).map(reuploads.links)).rows())


def shuffle_windows(windows: Frames, comments: int, folder: Location) -> tuple[int, int]:
    """Write the windows that hold a pair. Returns the comments in them, and those left alone."""
    file = pl.col("draw") % (1 + comments // _COMMENTS_PER_FILE)
    files = regrouped(windows.map(lambda frame: frame.with_columns(file=file)), "file", comments // 4)
    counts: Counter[bool] = files.map(partial(write_windows, folder=folder)).reduce(add)
    return counts[True], counts[False]


if __name__ == "__main__":
    submit("prepare")
