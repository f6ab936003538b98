"""The weights of words in profiles through a span of time, and their sums over a query's words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.asof.index import Index
from whoknows.compiled import kernel
from whoknows.matrices import batches

COUNTS_AT_ONCE = 500_000

# The weights of some counts, given the word and the profile of each.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Window:
    """The weights at the start of a span, and how each entry within the span changes them.

    A change replaces a weight and is never added to it. So a query gets the same sums, to the
    last bit, as from an index that ends at its moment.
    """

    weights: sparse.csr_array  # words × profiles
    changes: _Arrays  # in order of time: the entry, a place in `weights.data`, and its new value

    @classmethod
    def still(cls, weights: sparse.csr_array) -> "Window":
        """Weights that are the same at every moment."""
        return cls(weights, (np.empty(0, np.int32), np.empty(0, np.int64), weights.data[:0]))

    @classmethod
    def rewound(
        cls,
        words: np.ndarray,
        counts: sparse.csr_array,
        late: Index,
        profile: np.ndarray,
        span: tuple[int, int],
        weigh: Weigh,
    ) -> "Window":
        """From the final `counts` of some words, which it uses up, and an index of late entries.

        `profile` is that of each entry, and `span` holds the first and last moment as entries.
        """
        sizes, found = np.diff(counts.indptr), []
        for some in batches(sizes, COUNTS_AT_ONCE):
            starts = counts.indptr[some.start : some.stop + 1]
            cells = slice(starts[0], starts[-1])
            profiles, word = counts.indices[cells], np.repeat(words[some], sizes[some])
            final = starts - starts[0], profiles, counts.data[cells]
            postings = late.all(words[some], len(profile))[:3]
            first, entries, places, after = _rewind(final, postings, profile, *span)
            counts.data[cells] = weigh(first, word, profiles)
            found.append(
                (entries, places + starts[0], weigh(after, word[places], profiles[places]))
            )
        entries, places, weights = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(entries, kind="stable")
        return cls(counts, (entries[order], places[order], weights[order]))

    def sums(self, queries: sparse.csr_array, moments: np.ndarray | None = None) -> np.ndarray:
        """`queries @ weights`, dense. A query sees the changes of the entries below its moment."""
        weights = self.weights
        if moments is None:
            moments = np.zeros(queries.shape[0], np.int64)
        return _sums(
            (queries.indptr, queries.indices, queries.data.astype(weights.dtype, copy=False)),
            moments,
            (weights.indptr, weights.indices, weights.data),
            self.changes,
            weights.shape[1],
        )


@kernel
def _rewind(
    final: _Arrays, postings: _Arrays, profile: np.ndarray, first: int, last: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Undo the postings from `first` on, newest first, and note those within the span."""
    starts, profiles, counts = final[0], final[1], final[2].copy()
    bounds, entries, amounts = postings
    noted = np.count_nonzero((entries >= first) & (entries < last))
    changed, places = np.empty(noted, np.int32), np.empty(noted, np.int64)
    after = np.empty(noted, counts.dtype)
    place_of = np.empty(profiles.max() + 1 if len(profiles) else 0, np.int64)
    for word in range(len(starts) - 1):
        for place in range(starts[word], starts[word + 1]):
            place_of[profiles[place]] = place
        for posting in range(bounds[word], bounds[word + 1]):
            entry = entries[posting]
            if entry < first:
                break
            place = place_of[profile[entry]]
            if entry < last:
                noted -= 1
                changed[noted], places[noted], after[noted] = entry, place, counts[place]
            counts[place] -= amounts[posting]
    return counts, changed, places, after


@kernel
def _sums(
    queries: _Arrays, moments: np.ndarray, weights: _Arrays, changes: _Arrays, width: int
) -> np.ndarray:
    """Unsigned indices spare the test for negative ones, which would halve the speed."""
    bounds, words, factors = queries
    starts, profiles, first_values = weights
    entries, places, new_values = changes
    changed = first_values.copy() if len(entries) else np.empty(0, first_values.dtype)
    sums, done = np.empty((len(moments), width), first_values.dtype), 0
    for query in np.argsort(moments):
        while done < len(entries) and entries[done] < moments[query]:
            changed[places[done]] = new_values[done]
            done += 1
        values, row = changed if len(entries) else first_values, sums[query]
        if bounds[query] == bounds[query + 1]:
            row[:] = 0
        # Backwards, since the last word is the profiles' length. All have it, so it fills the row.
        for term in range(bounds[query + 1] - 1, bounds[query] - 1, -1):
            start, stop, factor = starts[words[term]], starts[words[term] + 1], factors[term]
            columns, own = profiles[start:stop], values[start:stop]
            if term == bounds[query + 1] - 1:
                if len(own) == width:
                    np.multiply(own, factor, row)
                    continue
                row[:] = 0
            for place in range(len(own)):
                row[np.uint32(columns[place])] += factor * own[place]
    return sums
