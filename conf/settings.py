"""Every setting, its default and its bounds. docs/settings.md describes them for users."""

from typing import Literal, Self

from pydantic import Field, model_validator

from danvec.conf.genre import GenreSettings
from danvec.conf.reading import ReadSettings
from danvec.conf.section import Section
from danvec.conf.topics import TopicSettings


class IngestSettings(Section):
    max_refused_share: float = Field(default=0.5, ge=0, le=1)


class PrepareSettings(Section):
    window_s: float = Field(default=12, ge=0.1, le=3600)
    window_size: int = Field(default=32, ge=3, le=256)
    min_length: int = Field(default=1, ge=1)
    max_length: int | None = Field(default=None, ge=1)
    max_tokens: int = Field(default=32, ge=1, le=255)  # a length is stored in one byte
    fold_repeats: bool = True
    fold_script: bool = True
    split_by: Literal["video", "comment"] = "video"
    validation_share: float = Field(default=0.05, ge=0, le=0.25)
    test_share: float = Field(default=0.05, ge=0, le=0.25)
    max_video_comments: int = Field(default=10_000_000, ge=1)

    @model_validator(mode="after")
    def _lengths_leave_room(self) -> Self:
        if self.max_length is not None and self.max_length < self.min_length:
            raise ValueError("max_length is below min_length")
        return self


class ModelSettings(Section):
    dimensions: int = Field(default=256, ge=8, le=2048, multiple_of=8)
    ngram_rows: int = Field(default=1 << 20, ge=0, le=1 << 24)  # the most; a small corpus gets fewer
    gru_units: int = Field(default=32, ge=0, le=4096)
    character_width: int = Field(default=32, ge=1, le=1024)

    @model_validator(mode="after")
    def _something_reads_the_text(self) -> Self:
        if not self.ngram_rows and not self.gru_units:
            raise ValueError("ngram_rows and gru_units cannot both be 0")
        return self


class TrainSettings(Section):
    minutes: float = Field(default=20, gt=0)
    epochs: float = Field(default=3, gt=0)
    steps: int | None = Field(default=None, ge=1)  # takes the place of epochs
    ranks: int | None = Field(default=None, ge=1)
    batch_size: int = Field(default=4096, ge=8, le=1 << 18)  # comments a rank; a small corpus gets fewer
    similarity: Literal["contrastive", "cosine", "none"] = "contrastive"
    chance_share: float = Field(default=0.5, ge=0, le=0.95)
    decoded_share: float = Field(default=0, ge=0, le=1)
    decoder_weight: float = Field(default=1, gt=0)
    decode_neighbour: bool = False
    learning_rate: float = Field(default=0.003, gt=0)
    ngram_learning_rate: float = Field(default=0.3, gt=0)
    checkpoint_minutes: float = Field(default=5, ge=0)
    seed: int = Field(default=0, ge=0, lt=1 << 32)

    @model_validator(mode="after")
    def _there_is_a_loss(self) -> Self:
        if self.similarity == "none" and not self.decoded_share:
            raise ValueError('with similarity = "none", decoded_share must be above 0')
        return self


class IndexSettings(Section):
    shard_memory_mb: int = Field(default=2048, ge=1)
    target_recall: float = Field(default=0.97, gt=0, le=1)


class HighlightSettings(Section):
    per_video: int = Field(default=10, ge=1)
    min_score: float = Field(default=1, gt=0)
    min_viewers: int = Field(default=6, ge=2)
    lag_s: float = Field(default=2, ge=0, le=60)
    opening_s: float = Field(default=15, ge=0)


class GateSettings(Section):
    min_index_recall: float = Field(default=0.9, ge=0, le=1)
    max_comments_lost: float = Field(default=0.05, ge=0, le=1)
    max_recall_lost: float = Field(default=0.1, ge=0, le=1)


class StoreSettings(Section):
    keep_releases: int = Field(default=3, ge=1)
    keep_hours: float = Field(default=24, ge=0)
    attempts: int = Field(default=6, ge=1, le=100)
    timeout_s: float = Field(default=60, gt=0)
    lease_s: float = Field(default=60, ge=1, le=3600)


class EvaluateSettings(Section):
    queries: int = Field(default=10_000, ge=100, le=20_000)
    decode: bool = False
    candidates: int = Field(default=50_000, ge=100, le=2_000_000)


class Settings(Section):
    read: ReadSettings = ReadSettings()
    ingest: IngestSettings = IngestSettings()
    prepare: PrepareSettings = PrepareSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    index: IndexSettings = IndexSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    highlights: HighlightSettings = HighlightSettings()
    gate: GateSettings = GateSettings()
    store: StoreSettings = StoreSettings()
    topics: TopicSettings = TopicSettings()
    genre: GenreSettings = GenreSettings()

    @model_validator(mode="after")
    def _decoding_has_a_decoder(self) -> Self:
        if self.evaluate.decode and not self.train.decoded_share:
            raise ValueError("evaluate.decode needs a decoder, so train.decoded_share must be above 0")
        return self
