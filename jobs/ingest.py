"""Load comment files into the store. Loading a file twice changes nothing."""

from collections import Counter
from functools import partial

from danvec.conf.errors import DanvecError
from danvec.formats.captures import captures
from danvec.jobs.context import Outcome, Run, say
from danvec.jobs.inputs import find_files
from danvec.jobs.pipeline import submit
from danvec.jobs.session import on_executors, slots
from danvec.store.account import Account
from danvec.store.files import unique_name
from danvec.store.input_file import InputFile
from danvec.udfs.read import ingest_files

_TASK_BYTES = 256 << 20


def main(run: Run) -> Outcome:
    files, log = find_files(run), run.store.comments
    say(f"ingest: started on {len(files):,} file(s)")
    sources, stamps = log.sources(), set((log.stamps.read_record() or {}).get("stamps", []))
    changed = [file for file in files if file.stamp not in stamps]
    fingerprints = dict(zip(changed, on_executors(InputFile.fingerprint, changed), strict=True))
    fresh = unseen(fingerprints, {content for batch in sources for content in batch})
    numbers = captures({str(file): content for file, content in fresh.items()}, (batch.values() for batch in sources))
    batch = unique_name("batch")
    read = partial(ingest_files, folder=log.folder / batch, batch=len(log.batches), settings=run.settings.read)
    parts = on_executors(read, share_out({file: numbers[str(file)] for file in fresh}, slots()))

    # Copies of one error page were read once, and are all refused.
    reasons = {fresh[file]: reason for part in parts for file, reason in part.refused.items()}
    refusals = {file: reasons[content] for file, content in fingerprints.items() if content in reasons}
    for file, reason in refusals.items():
        say(f"ingest: refused {file}: {reason}")
    if len(refusals) > (most := run.settings.ingest.max_refused_share) * len(files):
        (log.folder / batch).delete()
        raise DanvecError(
            f"{len(refusals):,} of {len(files):,} files were refused, more than ingest.max_refused_share = {most}. "
            "Nothing was stored."
        )

    loaded = {content: str(file) for file, content in fresh.items() if file not in refusals}
    dropped = sum((part.dropped for part in parts), Counter[str]())
    comments = sum(part.comments for part in parts)
    records = Account("records", comments + dropped.total(), comments, dict(dropped))
    if comments:
        log.append(batch, {name: file for part in parts for name, file in part.files.items()}, loaded, records)
    elif not log.batches:
        raise DanvecError(f"The input holds no usable comments ({records}).")
    if stamped := {file.stamp for file in changed if file.stamp and file not in refusals}:
        log.stamps.write_record({"stamps": sorted(stamps | stamped)})
    skipped = {"refused": len(refusals), "already_loaded": len(files) - len(refusals) - len(loaded)}
    return Outcome([Account("files", len(files), len(loaded), skipped), records])


def unseen(fingerprints: dict[InputFile, str], known: set[str]) -> dict[InputFile, str]:
    """The first file of each content that the store does not hold yet."""
    first = {content: file for file, content in reversed(fingerprints.items()) if content not in known}
    return {file: content for content, file in first.items()}


def share_out(files: dict[InputFile, int], workers: int) -> list[dict[InputFile, int]]:
    """Deal the files, largest first, into few tasks of like size: a task costs more than a small file does."""
    count = min(len(files), max(workers, sum(file.bytes for file in files) // _TASK_BYTES))
    ordered = sorted(files, key=lambda file: file.bytes, reverse=True)
    return [{file: files[file] for file in ordered[task::count]} for task in range(count)]


if __name__ == "__main__":
    submit("ingest")
