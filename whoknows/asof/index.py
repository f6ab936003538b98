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
    weights: np.ndarray  # or empty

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
        return cls(keys, starts, rows, columns.data)


_EMPTY = Segment.of_pairs(np.empty(0, int), np.empty(0, int))


@dataclass(frozen=True)
class Index:
    """The rows of `recent` follow those of `frozen`, so new rows leave the large part as it is."""

    frozen: Segment
    recent: Segment = _EMPTY

    def all(self, keys: np.ndarray, before: np.ndarray | int) -> Postings:
        """Each key's rows below its `before`."""
        return self.latest(keys, before, len(self.frozen.rows) + len(self.recent.rows))

    def latest(self, keys: np.ndarray, before: np.ndarray | int, most: int) -> Postings:
        """Each key's last so many rows below its `before`. A key that the index lacks has none."""
        keys, old, new = keys.astype(np.int64, copy=False), self.frozen, self.recent
        new_weights = new.weights.astype(old.weights.dtype, copy=False)
        moments = np.empty_like(keys)
        moments[:] = before
        segments = (
            (new.keys, new.starts, new.rows, new_weights),
            (old.keys, old.starts, old.rows, old.weights),
        )
        return Postings(*_latest(keys, moments, most, segments))


_Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def _latest(
    keys: np.ndarray, before: np.ndarray, most: int, segments: tuple[_Arrays, _Arrays]
) -> _Arrays:
    def count_below(ordered: np.ndarray, start: int, size: int, value: int) -> int:
        """A binary search with no branch to mispredict: three times as quick as numba's own."""
        place = start
        while size > 1:
            half = size // 2
            place += half * int(ordered[place + half - 1] < value)
            size -= half
        return place - start + int(size == 1 and ordered[place] < value)

    ends, taken = np.zeros((2, len(keys)), np.int64), np.zeros((2, len(keys)), np.int64)
    totals, starts = np.zeros(len(keys), np.int64), np.zeros(len(keys) + 1, np.int64)
    for part, (filed, bounds, rows, _) in enumerate(segments):
        for n, key in enumerate(keys):
            place = count_below(filed, 0, len(filed), key)
            if place < len(filed) and filed[place] == key:
                start = bounds[place]
                size = count_below(rows, start, bounds[place + 1] - start, before[n])
                ends[part, n], taken[part, n] = start + size, min(size, max(most - totals[n], 0))
                totals[n] += size

    starts[1:] = np.cumsum(taken[0] + taken[1])
    found = np.empty(starts[-1], np.int32)
    weighted = len(segments[0][3]) + len(segments[1][3]) > 0
    found_weights = np.empty(starts[-1] if weighted else 0, np.float32)
    for part, (_, _, rows, weights) in enumerate(segments):
        for n in range(len(keys)):
            # Unsigned places need no check for a minus sign, which lets the copy be vectorised.
            first, last = (
                np.uint64(starts[n] + part * taken[0, n]),
                np.uint64(max(ends[part, n] - 1, 0)),
            )
            for back in range(taken[part, n]):
                found[first + np.uint64(back)] = rows[last - np.uint64(back)]
            for back in range(taken[part, n] if weighted else 0):
                found_weights[first + np.uint64(back)] = weights[last - np.uint64(back)]
    return starts, found, found_weights, totals
