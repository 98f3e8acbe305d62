"""The commands that look after a store. None needs Spark."""

import argparse
import json

from danvec.commands import Commands
from danvec.conf.errors import DanvecError
from danvec.jobs import gc
from danvec.jobs.context import Run, add_store_arguments, say
from danvec.jobs.report import describe_drift, table
from danvec.model.removals import text_hash
from danvec.store.transfers import require_present, verify


def register(commands: Commands) -> None:
    status = commands.add_parser("status", help="show a store's releases, and what they do not hold yet")
    add_store_arguments(status)
    status.add_argument("--verify", action="store_true", help="read the comments and the current release in full")
    status.add_argument("--json", action="store_true")
    status.set_defaults(command=_status)

    rollback = commands.add_parser("rollback", help="make an earlier release the current one")
    add_store_arguments(rollback)
    rollback.add_argument("--to", metavar="RELEASE", help="any that `status` lists (default: the one before)")
    rollback.set_defaults(command=_rollback)

    remove = commands.add_parser("remove", help="keep videos or texts out of every answer, for good")
    add_store_arguments(remove)
    remove.add_argument("--video", action="append", default=[], metavar="ID")
    remove.add_argument("--text", action="append", default=[], help="a whole comment, in any spelling")
    remove.set_defaults(command=_remove)

    gc.configure(commands.add_parser("gc", help="delete old releases, and what interrupted jobs left"))


def _status(arguments: argparse.Namespace) -> None:
    store = Run.from_arguments(arguments).store
    store.input_id()
    releases, batches = store.releases, store.comments.batches
    manifests = [releases.manifest(name) for name in releases.history]
    current = releases.current() if manifests else None
    check = verify if arguments.verify else require_present
    check(store.comments.folder, store.comments.files)
    if current:
        check(releases.parts, current.files)
    status = {
        "current": current and current.id,
        "ingested_comments": sum(batch["account"]["rows_out"] for batch in batches),
        "needs_reindex": bool(current and not store.is_indexed()),
        "drift": current and current.reindexed and current.reindexed["drift"],
        "releases": [
            {
                "id": manifest.id,
                "made_by": "reindex" if manifest.reindexed else "run",
                "model": manifest.model,
                "comments": manifest.comments,
                "texts": manifest.texts,
                "shards": len(manifest.shards),
                "index_recall": round(manifest.index_recall, 3),
                "withdrawn": releases.history[manifest.id]["withdrawn"],
            }
            for manifest in manifests
        ],
    }
    if arguments.json:
        print(json.dumps(status))
        return
    print(f"{status['ingested_comments']:,} comments in {len(batches)} batch(es)")
    if current:
        rows: list[dict[str, object]] = status["releases"]  # type: ignore[assignment]
        print(f"\n{table(list(rows[0]), [list(row.values()) for row in rows])}\n")
        print(f"Current: {current.id}, with its report at {releases.report(current.id)}")
        if current.reindexed:
            print(describe_drift(current.reindexed["drift"]))
        if status["needs_reindex"]:
            print("Comments or removals are waiting for `danvec reindex`.")


def _rollback(arguments: argparse.Namespace) -> None:
    store = Run.from_arguments(arguments).store
    releases = store.releases
    target = arguments.to or releases.before_current()
    if target not in releases.history:
        raise DanvecError(f"{store.location} keeps no release {target}. `danvec status` lists those that it does.")
    releases.require_whole(releases.manifest(target))
    releases.roll_back(target)
    print(target)


def _remove(arguments: argparse.Namespace) -> None:
    if not arguments.video and not arguments.text:
        raise DanvecError("Name what to remove, with --video or --text.")
    store = Run.from_arguments(arguments).store
    store.input_id()
    store.remove(map(str.strip, arguments.video), map(text_hash, arguments.text))
    counts = " and ".join(f"{len(listed):,} {kind}" for kind, listed in store.removed.items())
    say(f"remove: {counts} are now kept out. Readers hide them from now on, and `danvec reindex` takes them out.")
