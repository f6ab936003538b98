"""An inverted index that can be read as it stood at any moment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.history import Questions

NEVER = np.iinfo(np.int64).max
POSTINGS_AT_ONCE = 2_000_000
CELLS_AT_ONCE = 500_000  # scores and postings: few enough to stay in the processor's cache

# The weight of each posting, from its count, its word and its profile.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def microseconds(times: pl.Series) -> np.ndarray:
    """Posts' times as numbers. An undated post counts as older than the dated ones."""
    return times.dt.epoch("us").fill_null(0).to_numpy()


def moments_of(questions: Questions) -> np.ndarray:
    """Each question's `known_at` in microseconds; the end of time where it has none."""
    return questions.table["known_at"].dt.epoch("us").fill_null(NEVER).to_numpy()


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def batches(sizes: np.ndarray, limit: int) -> list[slice]:
    """Runs of rows whose sizes add up to about `limit`. There is always at least one."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    return [slice(*run) for run in zip([0, *starts], [*starts, len(sizes)], strict=True)]


def products(
    queries: sparse.csr_array, weights: sparse.csr_array
) -> Iterator[tuple[slice, np.ndarray]]:
    """`queries @ weights` in dense blocks. Adding postings in place beats a sparse product."""
    width = weights.shape[1]
    for rows in batches(queries.sign() @ np.diff(weights.indptr) + width, CELLS_AT_ONCE):
        starts = queries.indptr[rows.start : rows.stop + 1]
        terms = slice(starts[0], starts[-1])
        postings = weights[queries.indices[terms]]
        postings.data *= np.repeat(queries.data[terms], np.diff(postings.indptr))
        by_query = postings.data, postings.indices, postings.indptr[starts - starts[0]]
        yield rows, sparse.csr_array(by_query, shape=(len(starts) - 1, width)).toarray()


@dataclass(frozen=True)
class Window:
    """The weights of some words in every profile, through a span of time.

    Most stay the same throughout. Each of the others has several versions, and a version holds
    after `since`, up to and including `until`.
    """

    steady: sparse.csr_array  # words × profiles
    changing: sparse.csr_array  # words × versions
    profile: np.ndarray
    since: np.ndarray
    until: np.ndarray

    def add_changes(self, sums: np.ndarray, queries: sparse.csr_array, moments: np.ndarray) -> None:
        """Add to queries × profiles the versions that hold at each query's moment."""
        if not self.changing.nnz:
            return
        hits = (queries @ self.changing).tocoo()
        query, version = hits.coords
        holds = (self.since[version] < moments[query]) & (moments[query] <= self.until[version])
        np.add.at(sums, (query[holds], self.profile[version[holds]]), hits.data[holds])


@dataclass(frozen=True)
class Postings:
    """Running counts of words over entries, which are ordered by profile and then by time."""

    running: sparse.csr_array  # words × entries: the count in the profile, once it has the entry
    profile: np.ndarray  # per entry
    created: np.ndarray  # per entry, in microseconds
    profiles: int

    @classmethod
    def of(
        cls, texts: sparse.csr_array, profile: np.ndarray, created: np.ndarray, profiles: int
    ) -> Self:
        running = texts.T.tocsr()
        for words in batches(np.diff(running.indptr), POSTINGS_AT_ONCE):
            part = running[words]
            totals = np.cumsum(part.data, dtype=np.float64)
            opens = np.roll(_closes_run(part, profile[part.indices]), 1)
            totals -= np.maximum.accumulate(np.where(opens, totals - part.data, 0))
            running.data[running.indptr[words.start] : running.indptr[words.stop]] = totals
        return cls(running, profile, created, profiles)

    def window(self, words: np.ndarray, moments: np.ndarray, weigh: Weigh) -> Window:
        """The weights of `words`, one row each, from the first of `moments` to the last."""
        first, last = moments.min(initial=NEVER), moments.max(initial=-NEVER)
        parts = [
            self._window(words[some], first, last, weigh)
            for some in batches(np.diff(self.running.indptr)[words], POSTINGS_AT_ONCE)
        ]
        if len(parts) == 1:
            return parts[0]
        return Window(
            sparse.vstack([part.steady for part in parts], format="csr"),
            sparse.block_diag([part.changing for part in parts], format="csr"),
            np.concatenate([part.profile for part in parts]),
            np.concatenate([part.since for part in parts]),
            np.concatenate([part.until for part in parts]),
        )

    def _window(self, words: np.ndarray, first: int, last: int, weigh: Weigh) -> Window:
        running = self.running[words]
        profile, since = self.profile.take(running.indices), self.created.take(running.indices)
        until = np.where(_closes_run(running, profile), NEVER, np.roll(since, -1))
        throughout = (since < first) & (last <= until)
        steady = np.flatnonzero(throughout)
        changing = np.flatnonzero((since < last) & (first <= until) & ~throughout)

        def weights(kept: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
            starts = np.searchsorted(kept, running.indptr).astype(np.int32)
            counts = running.data[kept].astype(np.float64)
            values = weigh(counts, np.repeat(words, np.diff(starts)), profile[kept])
            return sparse.csr_array((values, columns, starts), shape=(len(words), width))

        return Window(
            weights(steady, profile[steady], self.profiles),
            weights(changing, np.arange(len(changing), dtype=np.int32), len(changing)),
            profile[changing],
            since[changing],
            until[changing],
        )


def _closes_run(postings: sparse.csr_array, profile: np.ndarray) -> np.ndarray:
    """Whether each posting is the last of its word in its profile."""
    closes = profile != np.roll(profile, -1)
    ends = postings.indptr[1:]
    closes[ends[ends > 0] - 1] = True
    return closes
