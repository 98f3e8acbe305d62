"""A genre model's folder: `genre.json`, which is written last, and the folder of weights that it names."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from danvec.conf.errors import DanvecError
from danvec.conf.genre import GenreSettings
from danvec.conf.settings import Settings
from danvec.jobs.genre_spread import spread
from danvec.model.genre.classifier import Classifier
from danvec.model.genre.films import Film
from danvec.store.files import read_record, sha256, unique_name, write_record
from danvec.store.local import LocalLocation
from danvec.store.transfers import put

REPORT = "evaluation.html"
_RECORD = "genre.json"
_FIXED_BY_TRAINING = {"labels", "method"}
_FILMS_A_TASK = 1000


def save_model(classifier: Classifier, folder: Path) -> None:
    """The caller has locked the folder. A model that is already there stays usable until the new one is whole."""
    weights = folder / unique_name("genre-weights")
    with TemporaryDirectory(dir=folder, prefix="genre-weights-") as draft:
        description = classifier.save(Path(draft))
        files = {file.name: put(file, LocalLocation(weights / file.name))["sha256"] for file in Path(draft).iterdir()}
    write_record(folder / _RECORD, {"weights": weights.name, "files": files, "model": description})
    (folder / REPORT).unlink(missing_ok=True)
    for old in set(folder.glob("genre-weights-*")) - {weights}:
        shutil.rmtree(old)


@dataclass(frozen=True)
class SavedModel:
    """Small enough to send to executors, which load the weights themselves."""

    weights: Path
    description: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / _RECORD).is_file():
            raise DanvecError(f"{folder} holds no genre model: name one with --model, or run `danvec genre train`.")
        record = read_record(folder / _RECORD)
        weights = folder / record["weights"]
        for name, checksum in record["files"].items():
            if not (weights / name).is_file() or sha256(weights / name) != checksum:
                raise DanvecError(f"{weights / name} is missing or damaged: copy the model again, or train it again.")
        return cls(weights, record["model"])

    @property
    def thresholds(self) -> np.ndarray:
        return np.array(self.description["thresholds"])

    def settings_under(self, given: Settings) -> Settings:
        """The settings of training, so that videos are read as they were then, but for those that the user sets now."""
        changed = given.genre.model_dump(mode="json", exclude_unset=True)
        for name in _FIXED_BY_TRAINING & changed.keys():
            if changed[name] != (trained := self.description["settings"][name]):
                raise DanvecError(
                    f"This model was trained with genre.{name} = {trained}. Train another to change that."
                )
        return given.model_copy(update={"genre": GenreSettings(**self.description["settings"] | changed)})

    def scores(self, films: list[Film]) -> np.ndarray:
        """A row a film and a column a label."""
        parts = [films[start : start + _FILMS_A_TASK] for start in range(0, len(films), _FILMS_A_TASK)]
        return np.concatenate(spread(self._scorer, parts))

    def _scorer(self, device: str) -> Callable[[list[Film]], list[list[float]]]:
        classifier = Classifier.load(self.weights, self.description, device)
        return lambda films: classifier.scores(films).tolist()
