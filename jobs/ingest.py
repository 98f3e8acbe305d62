"""Load comment files into the store. Loading a file twice changes nothing."""

from collections import Counter
from functools import partial
from pathlib import Path

from danvec.conf.errors import DanvecError
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.inputs import find_files
from danvec.jobs.pipeline import submit
from danvec.jobs.session import slots, spark
from danvec.store.account import Account
from danvec.store.files import locked
from danvec.udfs.read import fingerprint, write_part

_TASK_BYTES = 256 << 20


def main(run: Run) -> Outcome:
    paths = find_files(run)
    say(f"ingest: started on {len(paths):,} file(s)")
    context = spark().sparkContext
    with locked(run.comments.folder):
        fingerprints = context.parallelize(paths, min(len(paths), slots())).map(fingerprint).collect()
        fresh = unseen(dict(zip(paths, fingerprints, strict=True)), run.comments.known_files())
        tasks = share_out(fresh, slots())
        folder = run.work.clear("ingest")
        read = partial(write_part, folder=folder, batch=len(run.comments.batches()), settings=run.settings.read)
        parts = context.parallelize(tasks, len(tasks)).map(read).collect() if tasks else []

        refused = {path: reason for part in parts for path, reason in part.refused.items()}
        # Copies of one error page were read once, and are all refused.
        reasons = {fresh[path]: reason for path, reason in refused.items()}
        refusals = {path: reasons[key] for path, key in zip(paths, fingerprints, strict=True) if key in reasons}
        report_refusals(refusals, len(paths), run.settings.ingest.max_refused_share)

        loaded = {content: str(path) for path, content in fresh.items() if path not in refused}
        dropped = sum((part.dropped for part in parts), Counter[str]())
        comments = sum(part.comments for part in parts)
        records = Account("records", comments + dropped.total(), comments, dict(dropped))
        if comments:
            run.comments.append([part.path for part in parts if part.comments], loaded, records)
        elif not run.comments.batches():
            raise DanvecError(f"The input holds no usable comments ({records}).")
        run.work.clear("ingest")
    skipped = {"refused": len(refusals), "already_loaded": len(paths) - len(refusals) - len(loaded)}
    return Outcome([Account("files", len(paths), len(loaded), skipped), records])


def unseen(fingerprints: dict[Path, str], known: set[str]) -> dict[Path, str]:
    """The first path of each content that the store does not hold yet."""
    first = {content: path for path, content in reversed(fingerprints.items()) if content not in known}
    return {path: content for content, path in first.items()}


def share_out(files: dict[Path, str], workers: int) -> list[dict[Path, str]]:
    """Deal the files, largest first, into few tasks of like size: a task costs more than a small file does."""
    sizes = {path: path.stat().st_size for path in files}
    count = min(len(files), max(workers, sum(sizes.values()) // _TASK_BYTES))
    ordered = sorted(files, key=sizes.__getitem__, reverse=True)
    return [{path: files[path] for path in ordered[task::count]} for task in range(count)]


def report_refusals(refusals: dict[Path, str], files: int, max_share: float) -> None:
    for path, reason in refusals.items():
        say(f"ingest: refused {path}: {reason}")
    if len(refusals) > max_share * files:
        raise DanvecError(
            f"{len(refusals):,} of {files:,} files were refused, more than ingest.max_refused_share = {max_share}. "
            "Nothing was stored."
        )


if __name__ == "__main__":
    submit("ingest")
