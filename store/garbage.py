"""Delete old releases, and whatever interrupted jobs left behind."""

import re
import time
from collections import Counter

from danvec.conf.settings import StoreSettings
from danvec.store.account import Account
from danvec.store.local import LocalLocation
from danvec.store.location import Location
from danvec.store.reading import is_open
from danvec.store.releases import Releases
from danvec.store.store import Store

# Only names that danvec gives are ever deleted: the folder may hold someone's own files too.
_OURS = re.compile(r"[a-z]+-[0-9a-f]{16}(\.\w+)?|\d{8}T\d{6}Z-[0-9a-f]{6}|\.draft-[0-9a-f]{32}")


def collect_garbage(store: Store, settings: StoreSettings, dry_run: bool = False) -> tuple[Account, int]:
    """Returns what became of the releases, and the bytes freed."""
    with store.writing():
        releases, comments = store.releases, store.comments
        kept = {name: entry for name, entry in releases.history.items() if _is_kept(releases, name, settings)}
        needed = {releases.current_id, *kept, *(part for name in kept for part in releases.manifest(name).parts)}
        needed.update(batch["id"] for batch in comments.batches)
        # Without their manifest, batches cannot be told from garbage.
        folders = [releases.folder, releases.parts, *([comments.folder] if comments.batches else [])]
        garbage = {place: size for folder in folders for place, size in _unneeded(folder, needed).items()}
        account = Account("releases", len(releases.history), len(kept), {"deleted": len(releases.history) - len(kept)})
        if not dry_run:
            # A job that has lost the lock may still be uploading. These two writes make its commit fail.
            releases.pointer.replace(releases.pointer.value | {"history": kept})
            if comments.batches:
                comments.manifest.replace(comments.manifest.value)
            for place in garbage:
                place.delete()
            for folder in (releases.parts, comments.folder):
                folder.abandon_uploads()
    return account, sum(garbage.values())


def _is_kept(releases: Releases, name: str, settings: StoreSettings) -> bool:
    replaced = releases.history[name]["replaced"]
    good = [other for other, entry in releases.history.items() if not entry["withdrawn"]]
    recent = replaced is None or time.time() - replaced < 3600 * settings.keep_hours
    being_read = isinstance(releases.folder, LocalLocation) and is_open(releases.folder.path / name)
    return name in good[-settings.keep_releases :] or recent or being_read


def _unneeded(folder: Location, needed: set[str]) -> dict[Location, int]:
    sizes: Counter[str] = Counter()
    for entry in folder.walk():
        sizes[entry.name.partition("/")[0]] += entry.bytes
    return {folder / name: size for name, size in sizes.items() if name not in needed and _OURS.fullmatch(name)}
