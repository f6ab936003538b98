"""TUEF's search for past questions like a new one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from whoknows.matrices import row_numbers
from whoknows.work import blocks

RETRIEVED = 100  # past answers
SATURATION, LENGTH_WEIGHT = 1.5, 0.75  # BM25's k1 and b
CELLS_AT_ONCE = 4_000_000  # of questions × answers


@dataclass(frozen=True)
class Search:
    """BM25 over the question of each answer. Unlike in bm25s, its statistics stay as fitted."""

    idf: np.ndarray
    mean_length: float
    weights: sparse.csr_array  # terms × answers, oldest first

    @classmethod
    def fit(cls, documents: sparse.csr_array) -> Self:
        count, terms = documents.shape
        spread = np.bincount(documents.indices, minlength=terms)
        idf = np.log((count + 1) / (spread + 0.5)).astype(np.float32)
        mean_length = max(float(documents.sum()), 1) / max(count, 1)
        return cls(idf, mean_length, sparse.csr_array((terms, 0)))

    def over(self, documents: sparse.csr_array) -> Self:
        lengths = documents.sum(axis=1)[row_numbers(documents)] / self.mean_length
        weights = documents.copy()
        weights.data /= weights.data + SATURATION * (1 + LENGTH_WEIGHT * (lengths - 1))
        weights.data *= self.idf[weights.indices]
        return replace(self, weights=weights.T.tocsr())

    def hits(
        self, queries: sparse.csr_array, known: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Per query, the best of its first `known` answers and any that tie, with their scores."""
        for rows in blocks(queries.shape[0], 1 + CELLS_AT_ONCE // (1 + self.weights.shape[1])):
            found = queries[rows] @ self.weights
            for (start, stop), count in zip(pairwise(found.indptr), known[rows], strict=True):
                answers = found.indices[start:stop]
                scores = found.data[start:stop] * (answers < count)
                floor = (
                    np.partition(scores, -RETRIEVED)[-RETRIEVED] if len(scores) > RETRIEVED else 0
                )
                kept = np.flatnonzero((scores >= floor) & (scores > 0))
                yield answers[kept], scores[kept]
