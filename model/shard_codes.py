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


def fill(vectors: np.ndarray, folder: Path) -> None:
    """Replace the sample's rows in ScaNN's files, leaf by leaf. A row has a code for each pair of dimensions."""
    tree = SerializedPartitioner.FromString((folder / "serialized_partitioner.pb").read_bytes()).kmeans.kmeans_tree
    centres = np.array([centre.dimension for centre in tree.root.centers], np.float32)
    np.save(folder / CENTRES_FILE, centres)
    pairs = CentersForAllSubspaces.FromString((folder / "ah_codebook.pb").read_bytes()).subspace_centers
    codebook = np.array([[point.feature_value_float for point in pair.center] for pair in pairs], np.float32).T.copy()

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
        codes[step], stored[step] = _nearest_codes(some - centres[leaves[step]], codebook), rounded(some)


@numba.njit
def _nearest_codes(residuals: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """`codebook` is 2 coordinates by 16 codes by pairs, so that the inner loop runs on whole registers."""
    _, choices, pairs = codebook.shape
    codes = np.zeros((len(residuals), pairs), np.int32)
    for row in range(len(residuals)):
        first, second, chosen = residuals[row, ::2].copy(), residuals[row, 1::2].copy(), codes[row]
        least = np.full(pairs, np.inf, np.float32)
        for code in range(choices):
            across, up = codebook[0, code], codebook[1, code]
            for pair in range(pairs):
                distance = (first[pair] - across[pair]) ** 2 + (second[pair] - up[pair]) ** 2
                chosen[pair] = np.int32(code) if distance < least[pair] else chosen[pair]
                least[pair] = distance if distance < least[pair] else least[pair]
    return codes
