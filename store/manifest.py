"""What a release is made of. Its parts are immutable and uniquely named, so that later releases can share them."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Self

from danvec.store.transfers import Files


def new_release_id() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}"


@dataclass(frozen=True)
class Manifest:
    # Parts
    model: str
    shards: list[dict[str, Any]]
    spellings: list[str]  # tables of each spelling's count in each video, which `reindex` goes on from
    queries: str  # the vectors that every shard's recall is measured with
    exhibits: str  # the comments that the report shows

    # What went in
    batches: list[str]
    removals: str  # the digest of the removal list that was applied
    stages: dict[str, Any]  # the receipts of the run that trained the model
    ingested: list[dict[str, Any]]  # each batch's account

    # What came out
    index_recall: float
    against_last: dict[str, Any] | None  # how the model before this one scored on the same test moments
    reindexed: dict[str, Any] | None = None  # accounts and drift, if `reindex` made this release
    removed: int = 0  # comments that the removal list keeps out

    files: Files = field(default_factory=dict)
    id: str = field(default_factory=new_release_id)
    danvec: str = field(default_factory=lambda: version("danvec"))

    def successor(self, **changes: Any) -> Self:
        return replace(self, id=new_release_id(), danvec=version("danvec"), **changes)

    @property
    def texts(self) -> int:
        return sum(shard["texts"] for shard in self.shards)

    @property
    def comments(self) -> int:
        return sum(shard["comments"] for shard in self.shards)

    @property
    def index_parts(self) -> list[str]:
        return [shard[key] for shard in self.shards for key in ("name", "table", "revisions") if shard[key]]

    @property
    def parts(self) -> list[str]:
        return [part for part in (self.model, *self.index_parts, *self.spellings, self.queries, self.exhibits) if part]

    def files_of(self, parts: list[str]) -> Files:
        wanted = set(parts)
        return {name: file for name, file in self.files.items() if name.partition("/")[0] in wanted}
