"""Work out which texts the new comments and the removals change, and count those again, exactly."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from danvec.conf.settings import PrepareSettings
from danvec.jobs.comments import by_video, write_judged
from danvec.jobs.context import Run
from danvec.jobs.frames import Frames, among, counted, each_numbered, read_frames, regrouped, scan_frames, write_frames
from danvec.model.corpus.dedup import CAPTURED
from danvec.model.corpus.judging import KEPT, is_removed
from danvec.model.corpus.texts import distinct_texts, latest, spellings_of
from danvec.model.removals import Removals
from danvec.store.account import Account
from danvec.store.files import unique_name
from danvec.store.location import Location
from danvec.store.manifest import Manifest
from danvec.store.parts import parts_in, write_part

_MAX_SPELLING_TABLES = 30


@dataclass(frozen=True)
class Recount:
    comments: Frames  # the new ones, and the old ones that were looked at again
    account: Account  # of those
    news: Location  # a texts table of all that changed, where a count of 0 means removed
    most_news: int  # no fewer than its rows
    spellings: list[str]  # the next release's spelling tables
    gained: int  # comments
    removed: int


def recount(run: Run, base: Manifest, files: list[Location], parts: Location, folder: Location) -> Recount:
    """`files` hold the store's comments, `parts` holds the parts of `base`, and `folder` takes the new tables."""
    # The model's own text rules, whatever this run was told.
    rules = PrepareSettings(**base.stages["prepare"]["settings"]["prepare"])
    batches, removals, purging = run.store.comments.batches, Removals(**run.store.removed), run.store.has_unpurged(base)
    captured, rows = scan_frames(files, CAPTURED), run.store.comments.rows()
    if base.batches:
        # A new row may be a further capture of any old one with the same video and spelling.
        new = files[run.store.comments.file_count(len(base.batches)) :]
        captured, rows = counted(among(captured, scan_frames(new, ["video_id", "text"]), ["video_id", "text"]))
    account = write_judged(by_video(run, captured, rows), rules, removals, folder / "comments")
    comments = read_frames(parts_in(folder / "comments")).map(
        lambda frame: frame.filter(KEPT).with_columns(split=pl.lit("new"))
    )
    name = unique_name("spellings")
    write_frames(comments.map(partial(spellings_of, batches=len(batches))), folder / name)

    added = read_frames(parts_in(folder / name)).map(lambda frame: frame.with_columns(old=False, gone=False))
    old = scan_frames(parts_in(*(parts / part for part in base.spellings))).map(
        lambda frame: frame.with_columns(old=True, gone=is_removed(frame, removals, rules) if purging else False)
    )
    touched = added + old.map(lambda frame: frame.filter("gone")) if purging else added
    before, old_rows = counted(among(old, touched, ["text"])) if base.spellings else (old, 0)
    affected = regrouped(added + before, "text", account.rows_out + old_rows)
    changes = each_numbered(affected, partial(_write_news, folder=folder / "news"))
    gained, removed = map(sum, zip(*changes, strict=True))

    tables = [*base.spellings, name]
    if base.spellings and (purging or len(tables) > _MAX_SPELLING_TABLES):
        tables, every = [unique_name("spellings")], regrouped(added + old, "text", base.comments + rows)
        write_frames(every.map(lambda frame: latest(frame.remove("gone"))), folder / tables[0])
    return Recount(comments, account, folder / "news", account.rows_out + old_rows, tables, gained, removed)


def _write_news(spellings: pl.DataFrame, number: int, folder: Location) -> tuple[int, int]:
    """From all the spellings, old and new, of some texts. Returns the comments that those gained and lost."""
    before, gone = latest(spellings.filter("old")), latest(spellings.filter("gone"))
    news = distinct_texts(latest(spellings.remove("gone")))
    vanished = gone.select("text").unique().join(news, on="text", how="anti")
    write_part(
        pl.concat([news, vanished], how="diagonal").with_columns(pl.col("count", "videos").fill_null(0)), folder, number
    )
    removed = int(gone["count"].sum())
    return int(news["count"].sum()) - int(before["count"].sum()) + removed, removed
