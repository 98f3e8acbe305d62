"""Fill a ScaNN index that was trained on a sample with all of a shard's vectors.

Given them at once, ScaNN would hold two float32 copies of them, and take three times as long.
"""

from pathlib import Path

import numba
import numpy as np
from numpy.lib.format import open_memmap
from scann.partitioning.partitioner_pb2 import SerializedPartitioner
from scann.proto.centers_pb2 import CentersForAllSubspaces

from danvec.model.searcher import CENTRES_FILE, LEAVES_FILE, ROUNDED_FILE, ROWS_FILE, rounded, rounded_type

_ROWS_AT_ONCE = 1024
# An error is made up for early, while many pairs are left to do it, and the last pairs do not stray far for it.
_HASTE, _SLACK = np.float32(4), np.float32(0.03)


def fill(vectors: np.ndarray, folder: Path) -> None:
    """Replace the sample's rows in ScaNN's files, leaf by leaf. A row has a code for each pair of dimensions."""
    tree = SerializedPartitioner.FromString((folder / "serialized_partitioner.pb").read_bytes()).kmeans.kmeans_tree
    centres = np.array([centre.dimension for centre in tree.root.centers], np.float32)
    np.save(folder / CENTRES_FILE, centres)
    pairs = CentersForAllSubspaces.FromString((folder / "ah_codebook.pb").read_bytes()).subspace_centers
    codebook = np.array([[point.feature_value_float for point in pair.center] for pair in pairs], np.float32)

    count, dimensions = vectors.shape
    steps = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]
    leaves = np.concatenate([(vectors[step].astype(np.float32) @ centres.T).argmax(axis=1) for step in steps])
    rows = np.argsort(leaves, kind="stable").astype(np.int32)
    leaves = leaves[rows].astype(np.int32)
    np.save(folder / ROWS_FILE, rows)
    np.save(folder / LEAVES_FILE, leaves)
    codes = open_memmap(folder / "hashed_dataset.npy", "w+", np.uint8, (count, dimensions // 2))
    stored = open_memmap(folder / ROUNDED_FILE, "w+", rounded_type(dimensions), (count,))
    for step in steps:
        some = vectors[rows[step]].astype(np.float32)
        codes[step], stored[step] = _codes(some, centres[leaves[step]], codebook), rounded(some)


@numba.njit(error_model="numpy")
def _codes(vectors: np.ndarray, centres: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """Code each unit vector's offset from its centre, pair by pair. Later pairs make up for the errors of earlier ones.

    That leaves almost no error along the vector itself, which is all that a very similar query sees.
    """
    count, (pairs, choices, _) = len(vectors), codebook.shape
    codes = np.empty((count, pairs), np.uint8)
    owed, ahead = np.zeros(count, np.float32), np.full(count, 1 + _SLACK, np.float32)
    for pair in range(pairs):
        x, y = vectors[:, 2 * pair].copy(), vectors[:, 2 * pair + 1].copy()
        offset_x, offset_y = x - centres[:, 2 * pair], y - centres[:, 2 * pair + 1]
        due = owed / (ahead / _HASTE + x * x + y * y)
        aim_x, aim_y = offset_x + x * due, offset_y + y * due
        least, chosen = np.full(count, np.inf, np.float32), np.zeros(count, np.int32)
        for code in range(choices):
            point_x, point_y = codebook[pair, code]
            for row in range(count):
                distance = (aim_x[row] - point_x) ** 2 + (aim_y[row] - point_y) ** 2
                chosen[row] = np.int32(code) if distance < least[row] else chosen[row]
                least[row] = distance if distance < least[row] else least[row]
        for row in range(count):
            codes[row, pair], point = chosen[row], codebook[pair, chosen[row]]
            owed[row] += x[row] * (offset_x[row] - point[0]) + y[row] * (offset_y[row] - point[1])
            ahead[row] -= x[row] ** 2 + y[row] ** 2
    return codes
