"""TUEF's search for past questions like a new one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from whoknows.models.retrieval.bm25 import Bm25Statistics
from whoknows.work import blocks

RETRIEVED = 100  # past answers
CELLS_AT_ONCE = 4_000_000  # of questions × answers


@dataclass(frozen=True)
class Search:
    """BM25 over the question of each answer. Its statistics stay as fitted."""

    statistics: Bm25Statistics
    weights: sparse.csr_array  # terms × answers, oldest first

    @classmethod
    def fit(cls, documents: sparse.csr_array) -> Self:
        return cls(Bm25Statistics.of(documents), sparse.csr_array((documents.shape[1], 0)))

    def over(self, documents: sparse.csr_array) -> Self:
        return replace(self, weights=self.statistics.weights(documents))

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
