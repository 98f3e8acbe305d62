"""Search one shard: ScaNN proposes candidates from its 4-bit codes, and the plausible ones are scored again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scann import scann_ops_pybind

# ScaNN would read all of such a file before its first answer. Mapped, only the candidates' rows are ever read.
ROUNDED_FILE = "rounded.npy"
# Near-copies of one text come in hundreds, and the codes cannot tell them apart. In this ratio, more candidates
# buy as much recall for their time as more leaves do.
_CANDIDATES_PER_LEAF, _MIN_CANDIDATES, _MAX_CANDIDATES = 8, 128, 2048


def rounded_type(dimensions: int) -> np.dtype:
    return np.dtype([("steps", np.int8, dimensions), ("scale", "<f4")])


def rounded(vectors: np.ndarray) -> np.ndarray:
    """Each unit vector as bytes, and the scale that brings those back to unit length."""
    steps = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    rows = np.empty(len(vectors), rounded_type(vectors.shape[1]))
    rows["steps"], rows["scale"] = steps, np.einsum("nd,nd->n", steps, steps) ** -0.5
    return rows


@dataclass(frozen=True)
class Searcher:
    scann: Any
    rounded: np.ndarray | None  # None if ScaNN's own scores are exact

    @classmethod
    def load(cls, folder: Path) -> Self:
        # `load_searcher` would unpickle a scann_docids.pkl, if someone had left one in the folder.
        assets, path = (folder / "scann_assets.pbtxt").read_text(), folder / ROUNDED_FILE
        scann = scann_ops_pybind.ScannSearcher(scann_ops_pybind.scann_pybind.ScannNumpy(str(folder), assets))
        return cls(scann, np.asarray(np.load(path, mmap_mode="r")) if path.exists() else None)

    def search(self, queries: np.ndarray, depth: int, leaves: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first. Where there are too few results, the score is minus infinity."""
        depth = min(depth, self.scann.size())
        candidates = max(min(_CANDIDATES_PER_LEAF * leaves, _MAX_CANDIDATES), _MIN_CANDIDATES, 4 * depth)
        proposed = depth if self.rounded is None else min(candidates, len(self.rounded))
        rows, scores = self.scann.search_batched(queries, proposed, proposed, leaves or None)
        scores[np.isnan(scores)] = -np.inf
        if self.rounded is not None:
            # The codes' error falls with the root of the width. This margin is about four times that error.
            plausible = (scores > scores[:, depth - 1, None] - queries.shape[1] ** -0.5).sum(axis=1)
            for query, found, found_scores, count in zip(queries, rows, scores, plausible.tolist(), strict=True):
                stored = self.rounded.take(found[:count])
                closer = (stored["steps"].astype(np.float32) @ query) * stored["scale"]
                best = (-closer).argsort()
                found[:count], found_scores[:count] = found[best], closer[best]
        return rows[:, :depth].astype(np.int64), scores[:, :depth]
