"""Choose the shards to dissolve into the next new one."""

from collections.abc import Sequence

from danvec.model.index import Shard

_MAX_SMALL_SHARDS = 3
_MAX_VACANT_SHARE = 0.2


def worth_rebuilding(listing: Sequence[Shard], capacity: int) -> set[Shard]:
    """Those with many vacant rows, and the smallest of each kind once there are too many.

    A shard is merged only with at least half as many texts as it holds, so each text is rebuilt a few times at most.
    """
    chosen = {shard for shard in listing if shard.texts < (1 - _MAX_VACANT_SHARE) * shard.rows}
    for attested in (True, False):
        small = [shard for shard in listing if shard.attested == attested and shard.texts < 0.4 * capacity]
        small.sort(key=lambda shard: shard.texts)
        if len(small) <= _MAX_SMALL_SHARDS:
            continue
        merged = small[:2]
        for shard in small[2:]:
            if shard.texts <= 2 * sum(other.texts for other in merged):
                merged.append(shard)
        chosen.update(merged)
    return chosen
