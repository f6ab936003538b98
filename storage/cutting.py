"""Cutting a table into parts, so that its next version can share most of them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from whoknows.community import SCHEMAS
from whoknows.storage.files import checksum
from whoknows.storage.parts import Part
from whoknows.storage.tables import as_stored, scan_table
from whoknows.work import in_threads


class Cut(NamedTuple):
    part: Part
    size: int  # in rows
    fingerprint: str


class Cutter:
    """Stores one table's rows in the folder, unless a `known` part holds just the same.

    A part ends at a row whose `keys` hash to a multiple of `rows_per_part`, so it has that many
    rows on average. A new, edited or deleted post then changes its own part and no other.
    """

    def __init__(
        self, name: str, keys: list[str], rows_per_part: int, folder: Path, known: Iterable[Cut]
    ) -> None:
        self._name, self._folder = name, folder
        self._ends_part = pl.struct(keys).hash() % rows_per_part == 0
        self._known = {cut.fingerprint: cut.part for cut in known}
        self._waiting: list[pl.DataFrame] = []
        self._cuts: list[Cut] = []

    def add(self, rows: pl.DataFrame) -> None:
        if len(rows):
            ends = rows.select(pl.arg_where(self._ends_part)).to_series() + 1
            ends += sum(map(len, self._waiting))
            self._waiting.append(rows)
            self._cut_at(ends.to_list())

    def finish(self) -> list[Cut]:
        """The parts of the rows that were added since the last call."""
        if self._waiting:
            self._cut_at([sum(map(len, self._waiting))])
        cuts, self._cuts = self._cuts, []
        return cuts

    def recut(self, runs: Iterable[Sequence[Cut]], kept: np.ndarray) -> list[Cut]:
        """The parts of the `kept` rows, which are numbered through all runs and in rising order.

        A part is read again only if it loses rows, follows a broken one, or ends its run early.
        """
        start = 0
        for run in runs:
            for cut in run:
                bounds = np.array([start, start + cut.size], kept.dtype)
                rows = kept[slice(*np.searchsorted(kept, bounds))] - start
                if len(rows) == cut.size and not self._waiting and cut is not run[-1]:
                    self._cuts.append(cut)
                else:
                    self.add(scan_table(self._name, [cut.part]).collect()[rows])
                start += cut.size
        return self.finish()

    def _cut_at(self, ends: list[int]) -> None:
        if not ends:
            return
        rows = pl.concat(self._waiting)
        self._waiting = [rows[ends[-1] :]] if ends[-1] < len(rows) else []
        hashes = rows.select(pl.col(SCHEMAS[self._name].names()).hash()).to_numpy(order="c")
        blocks = [slice(*bounds) for bounds in pairwise([0, *ends])]
        fingerprints = [checksum(hashes[block].tobytes()) for block in blocks]
        new = {
            f: rows[b] for f, b in zip(fingerprints, blocks, strict=True) if f not in self._known
        }
        self._known.update(zip(new, in_threads(self._store, [*new.values()]), strict=True))
        self._cuts += (
            Cut(self._known[fingerprint], block.stop - block.start, fingerprint)
            for fingerprint, block in zip(fingerprints, blocks, strict=True)
        )

    def _store(self, rows: pl.DataFrame) -> Part:
        return Part.of_frame(as_stored(self._name, rows), self._folder, compression_level=1)
