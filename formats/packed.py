"""Unpack the records of many small files at once: each Arrow call costs as much as a hundred rows do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from danvec.conf.reading import ReadSettings
from danvec.formats.cleaning import clean
from danvec.formats.columns import Columns, strings


@dataclass(frozen=True)
class Packed:
    """Records of one video, each with its other fields still in one string. A format may yield this for `Columns`."""

    video_id: str
    texts: list[str]
    fields: list[str]
    unpack: Callable[[Sequence[str]], Columns]

    def __len__(self) -> int:
        return len(self.texts)


Piece: TypeAlias = Packed | pa.RecordBatch


def to_records(pieces: Iterable[Piece], settings: ReadSettings) -> Iterator[pa.RecordBatch]:
    """The same rows in the same order, as `RECORDS`."""
    for unpack, run in groupby(pieces, lambda piece: piece.unpack if isinstance(piece, Packed) else None):
        if unpack is None:
            yield from run
            continue
        packs = list(run)
        owners = np.repeat(np.arange(len(packs)), list(map(len, packs)))
        columns = unpack(list(chain.from_iterable(pack.fields for pack in packs))) | {
            "video_id": strings([pack.video_id for pack in packs]).take(owners),
            "text": list(chain.from_iterable(pack.texts for pack in packs)),
        }
        # Ids are judged within each piece, so that a file's rows do not depend on the files read beside it.
        yield clean(columns, settings, id_scope=strings(pa.array(owners)))
