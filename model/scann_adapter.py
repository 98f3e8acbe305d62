"""ScaNN at its full speed, and without its pickles or its chatter."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from danvec.conf import machine

_USE_AVX2 = "_ZN14research_scann14flags_internal15should_use_avx2E"
_SET_LOG_LEVEL, _ERROR = "_ZN4absl12lts_2025012714SetMinLogLevelENS0_18LogSeverityAtLeastE", 2


def builder(vectors: np.ndarray, depth: int) -> Any:
    return _scann().builder(vectors.astype(np.float32), depth, "dot_product").set_n_training_threads(1)


def load(folder: Path) -> Any:
    """ScaNN's own `load_searcher` would unpickle a scann_docids.pkl, if someone had left one in the folder."""
    assets = (folder / "scann_assets.pbtxt").read_text()
    return _scann().ScannSearcher(_scann().scann_pybind.ScannNumpy(str(folder), assets))


@cache
def _scann() -> Any:
    from scann import scann_ops_pybind

    library = ctypes.CDLL(scann_ops_pybind.scann_pybind.__file__)
    if hasattr(library, _SET_LOG_LEVEL):  # the names are those of the x86 wheels
        library[_SET_LOG_LEVEL](_ERROR)
    # In the wheel of ScaNN 1.4.2, the test for a processor's features always says no, so its AVX2 code never runs.
    if machine.has_avx2():
        ctypes.c_bool.in_dll(library, _USE_AVX2).value = True
    return scann_ops_pybind
