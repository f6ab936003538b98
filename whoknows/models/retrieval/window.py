"""The weights of words in profiles through a span of time, read from the index."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.asof.index import Index
from whoknows.matrices import batches, row_numbers

POSTINGS_AT_ONCE = 2_000_000
CELLS_AT_ONCE = 500_000  # scores and postings: few enough to stay in the processor's cache

# The weight of each posting, from its count, its word and its profile.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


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
    """The weights at the first of some moments, and what each later row of the index adds."""

    steady: sparse.csr_array  # words × profiles
    changing: sparse.csr_array  # words × the rows from `first` on
    first: int
    profile: np.ndarray  # per row of the index

    @classmethod
    def of(
        cls,
        index: Index,
        members: sparse.csr_array,
        words: np.ndarray,
        moments: np.ndarray,
        weigh: Weigh,
    ) -> "Window":
        """`members` is the index's rows × profiles, and `moments` are row numbers."""
        last, profile = int(moments.max(initial=0)), members.indices
        first = int(moments.min(initial=last))

        def read(words: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
            counts = index.all(words, last).matrix(last)
            steady = (counts[:, :first] @ members[:first]).astype(np.float64)
            changing = counts[:, first:].astype(np.float64)
            if changing.nnz:
                word, owner = row_numbers(changing), profile[first + changing.indices]
                pairs = word.astype(np.int64) * members.shape[1] + owner
                before = steady[word, owner] + _earlier_sums(pairs, changing)
                changing.data = weigh(before + changing.data, words[word], owner)
                changing.data -= weigh(before, words[word], owner)
            steady.data = weigh(steady.data, words[row_numbers(steady)], steady.indices)
            return steady, changing

        parts = [read(words[some]) for some in batches(index.count(words, last), POSTINGS_AT_ONCE)]
        steady, changing = (sparse.vstack(part, format="csr") for part in zip(*parts, strict=True))
        return cls(steady, changing, first, profile)

    def add_changes(self, sums: np.ndarray, queries: sparse.csr_array, moments: np.ndarray) -> None:
        """Add to queries × profiles the rows before each query's moment."""
        if not self.changing.nnz:
            return
        hits = (queries @ self.changing).tocoo()
        query, row = hits.coords[0], hits.coords[1] + self.first
        known = row < moments[query]
        np.add.at(sums, (query[known], self.profile[row[known]]), hits.data[known])


def _earlier_sums(groups: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """For each stored count, the sum of those in its group that have a lower column."""
    order = np.lexsort((counts.indices, groups))
    sums = np.cumsum(counts.data[order]) - counts.data[order]
    earlier = np.empty_like(sums)
    earlier[order] = sums - sums[np.searchsorted(groups[order], groups[order])]
    return earlier
