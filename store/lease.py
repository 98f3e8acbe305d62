"""A lock for stores that have none: a record that its holder keeps rewriting.

It saves two jobs from doing the same work. Safety does not rest on it, since every commit is a conditional write.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from danvec.conf.errors import DanvecError
from danvec.store.location import Busy, Location
from danvec.store.record import Conflict, Record

_RENEWALS_PER_TERM = 6


@contextmanager
def leased(folder: Location, seconds: float) -> Iterator[None]:
    try:
        lease = _when_free(folder / ".lock")
        lease.replace({"seconds": seconds})
    except Conflict:
        raise Busy(folder) from None
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(seconds / _RENEWALS_PER_TERM):
            with suppress(DanvecError):
                lease.replace(lease.value)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        finished.set()
        renewer.join()
        with suppress(DanvecError):  # it will lapse
            lease.replace({})


def _when_free(location: Location) -> Record:
    """A lease that stays unchanged for its whole term has lost its holder. This needs no agreement between clocks."""
    first = latest = Record(location)
    term = first.value.get("seconds", 0)
    lapses = time.monotonic() + term
    while latest.value.get("seconds") and time.monotonic() < lapses:
        time.sleep(term / _RENEWALS_PER_TERM)
        latest = Record(location)
        if latest.tag != first.tag and latest.value.get("seconds"):
            raise Conflict
    return latest
