"""An inverted index that can be read as it stood at any moment.

It files rows, such as answers, under keys, such as words, tags or people. Rows are numbered in
order of time, so a moment is a row number: what was known then is the rows below it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from whoknows.compiled import kernel


class Postings(NamedTuple):
    """What some keys hold, newest first. Key `n` has the places `starts[n]` to `starts[n + 1]`."""

    starts: np.ndarray
    rows: np.ndarray
    weights: np.ndarray  # float32; empty if the index has none
    totals: np.ndarray  # per key, all its rows before the moment, whether they were read or not

    def matrix(self, rows: int) -> sparse.csr_array:
        """Keys × so many rows."""
        cells = self.weights, self.rows, self.starts
        return sparse.csr_array(cells, shape=(len(self.totals), rows))


@dataclass(frozen=True)
class Segment:
    """The postings of a run of rows, in order of key and then of row."""

    keys: np.ndarray  # int64, sorted, each once
    starts: np.ndarray  # int64
    rows: np.ndarray  # int32
    weights: np.ndarray  # float32, or empty

    @classmethod
    def of_pairs(cls, keys: np.ndarray, rows: np.ndarray) -> Self:
        """Each row under its key, with no weights. `rows` must not descend."""
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        filed, weights = rows[order].astype(np.int32), np.empty(0, np.float32)
        return cls(distinct.astype(np.int64), np.append(starts, len(keys)), filed, weights)

    @classmethod
    def of_matrix(cls, matrix: sparse.csr_array, numbers: np.ndarray | None = None) -> Self:
        """Each row of a matrix under its columns, weighted by its values.

        `numbers` are those of the rows in the index, if they are not 0, 1, 2 and so on.
        """
        columns = matrix.tocsc()
        keys = np.flatnonzero(np.diff(columns.indptr))
        starts = np.append(columns.indptr[keys], columns.nnz).astype(np.int64)
        rows = columns.indices.astype(np.int32, copy=False)
        if numbers is not None:
            rows = numbers.astype(np.int32)[rows]
        return cls(keys, starts, rows, columns.data.astype(np.float32, copy=False))


_EMPTY = Segment.of_pairs(np.empty(0, int), np.empty(0, int))


@dataclass(frozen=True)
class Index:
    """The rows of `recent` follow those of `frozen`, so new rows leave the large part as it is."""

    frozen: Segment
    recent: Segment = _EMPTY

    def count(self, keys: np.ndarray, before: np.ndarray | int) -> np.ndarray:
        """How many rows each key has below its `before`."""
        return self.latest(keys, before, np.empty(0, np.int64)).totals

    def all(self, keys: np.ndarray, before: np.ndarray | int) -> Postings:
        """Each key's rows below its `before`."""
        return self.latest(keys, before, np.arange(self.count(keys, before).max(initial=0)))

    def latest(self, keys: np.ndarray, before: np.ndarray | int, steps: np.ndarray) -> Postings:
        """Each key's rows that lie so many `steps` back from its last one below `before`.

        Steps ascend: `np.arange(10)` reads the last ten. A key that the index lacks has no rows.
        """
        keys, old, new = keys.astype(np.int64, copy=False), self.frozen, self.recent
        moments = np.empty_like(keys)
        moments[:] = before
        return Postings(
            *_latest(
                keys,
                moments,
                steps,
                (old.keys, old.starts, old.rows, old.weights),
                (new.keys, new.starts, new.rows, new.weights),
            )
        )


_Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def _latest(
    keys: np.ndarray, before: np.ndarray, steps: np.ndarray, frozen: _Arrays, recent: _Arrays
) -> _Arrays:
    segments = recent, frozen
    ends, sizes = np.zeros((2, len(keys)), np.int64), np.zeros((2, len(keys)), np.int64)
    for part, (filed, bounds, rows, _) in enumerate(segments):
        for n, place in enumerate(np.searchsorted(filed, keys)):
            if place < len(filed) and filed[place] == keys[n]:
                sizes[part, n] = np.searchsorted(rows[bounds[place] : bounds[place + 1]], before[n])
                ends[part, n] = bounds[place] + sizes[part, n]

    totals = sizes[0] + sizes[1]
    starts = np.zeros(len(keys) + 1, np.int64)
    starts[1:] = np.cumsum(np.searchsorted(steps, totals))
    found = np.empty(starts[-1], np.int32)
    found_weights = np.empty(starts[-1] if len(frozen[3]) + len(recent[3]) else 0, np.float32)
    for n in range(len(keys)):
        passed = taken = 0
        for part, (_, _, rows, weights) in enumerate(segments):
            last = ends[part, n] - 1 + passed
            passed += sizes[part, n]
            reach = np.searchsorted(steps, passed)
            for step in range(taken, reach):
                found[starts[n] + step] = rows[last - steps[step]]
            if len(found_weights):
                for step in range(taken, reach):
                    found_weights[starts[n] + step] = weights[last - steps[step]]
            taken = reach
    return starts, found, found_weights, totals
