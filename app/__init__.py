"""Learn what timed video comments (danmaku) mean, and explain each by its neighbours."""

from danvec.api import Explainer, Explanation, Neighbour, Sighting, load
from danvec.conf.errors import DanvecError

__all__ = ["DanvecError", "Explainer", "Explanation", "Neighbour", "Sighting", "load"]
