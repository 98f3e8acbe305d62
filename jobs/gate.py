"""Stop a release that is worse than the current one."""

from danvec.conf.errors import DanvecError
from danvec.conf.settings import GateSettings
from danvec.store.manifest import Manifest


def require_fit(new: Manifest, current: Manifest | None, settings: GateSettings) -> None:
    if strangers := [shard["name"] for shard in new.shards if shard["model"] != new.model]:
        raise DanvecError(f"Shard {strangers[0]} holds the vectors of another model. Nothing was published.")
    faults = []
    if new.index_recall < settings.min_index_recall:
        faults.append(f"index recall is {new.index_recall:.3f} (gate.min_index_recall = {settings.min_index_recall})")
    # Comments that were taken out on request are not lost.
    if (
        current
        and new.comments + max(0, new.removed - current.removed) < (1 - settings.max_comments_lost) * current.comments
    ):
        faults.append(
            f"it has {new.comments:,} comments, and the current one {current.comments:,} "
            f"(gate.max_comments_lost = {settings.max_comments_lost})"
        )
    lost = new.against_last["lost"] if new.against_last and not new.reindexed else None
    # A small test split can show a loss by chance, so its interval must agree.
    if lost and lost["value"] > settings.max_recall_lost and lost["low"] > 0:
        faults.append(
            f"its moment recall is {lost['value']:.0%} below the current model's, on the same test moments "
            f"(gate.max_recall_lost = {settings.max_recall_lost})"
        )
    if faults:
        raise DanvecError(f"The gate stopped this release: {'; '.join(faults)}. Nothing was published.")
