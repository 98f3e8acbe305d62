"""A JSON record that several jobs may change, and none can change behind another's back."""

import uuid
from typing import Any

from danvec.conf.errors import DanvecError
from danvec.store.files import parse_record, record_bytes
from danvec.store.location import Location


class Conflict(DanvecError):
    """Another job changed a record after this one had read it."""


class Record:
    def __init__(self, location: Location) -> None:
        self._location = location
        found = location.read()
        self.value: dict[str, Any] = parse_record(found[0], location) if found else {}
        self.tag = found[1] if found else None

    def replace(self, value: dict[str, Any]) -> None:
        # The nonce gives every write a tag of its own, even one that changes nothing else.
        value = {**value, "nonce": uuid.uuid4().hex}
        tag = self._location.swap(record_bytes(value), self.tag)
        if tag is None:
            raise Conflict(f"Another danvec job changed {self._location} meanwhile. Nothing is lost: run this again.")
        self.value, self.tag = value, tag
