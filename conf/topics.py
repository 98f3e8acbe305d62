"""The `topics.*` settings. docs/topics.md describes them for users."""

from pydantic import Field

from danvec.conf.section import Section

DEFAULT_METHOD = "consensus"
METHODS = (DEFAULT_METHOD, "lda", "kmeans", "gnmf", "tnmf", "gsdmm", "btm")
MAX_TOPICS = 500
# What each representation adds to the title.
REPRESENTATIONS = {
    "title": (),
    "queries": ("tags", "queries"),
    "co-clicks": ("co_clicks",),
    "danmaku": ("danmaku",),
    "all": ("tags", "queries", "co_clicks", "danmaku", "description"),
}


class TopicSettings(Section):
    queries: int = Field(default=20, ge=1, le=200)
    danmaku: int = Field(default=50, ge=1, le=200)
    co_clicks: int = Field(default=10, ge=1, le=200)
    visit_gap_minutes: float = Field(default=30, gt=0)
    max_visit_videos: int = Field(default=200, ge=2, le=10_000)
    sample: int = Field(default=50_000, ge=10, le=500_000)
    min_words: int = Field(default=3, ge=1)
    min_documents: int | None = Field(default=None, ge=1)
    biterms: int = Field(default=1_000_000, ge=1000, le=20_000_000)
    seed: int = Field(default=0, ge=0, lt=1 << 30)
