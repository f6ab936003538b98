"""BM25, and the model that ranks the language models' profiles by it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy import sparse

from whoknows.asof.moments import NEVER, moments_of
from whoknows.history import History, Questions
from whoknows.matrices import row_numbers
from whoknows.models.retrieval.profiles import SUMS_AT_ONCE, Profiles, shares
from whoknows.models.retrieval.window import Window
from whoknows.settings import Settings
from whoknows.settings.retrieval import Profile
from whoknows.work import blocks

SATURATION, LENGTH_WEIGHT = 1.5, 0.75  # k1 and b
GROWTH = 1.02  # of the answers, from one edition of the index to the next


@dataclass(frozen=True)
class Bm25Statistics:
    """What Lucene's variant of BM25 knows of a collection. Empty documents take no part."""

    idf: np.ndarray
    mean_length: float

    @classmethod
    def of(cls, documents: sparse.csr_array) -> Self:
        count = np.count_nonzero(np.diff(documents.indptr))
        spread = np.bincount(documents.indices, minlength=documents.shape[1])
        idf = np.log((count + 1) / (spread + 0.5)).astype(np.float32)
        return cls(idf, float(documents.sum(dtype=float) / count) if count else 1.0)

    def weights(self, documents: sparse.csr_array) -> sparse.csr_array:
        """Words × documents, for any documents' counts."""
        lengths = documents.sum(axis=1)[row_numbers(documents)] / self.mean_length
        weights = documents.copy()
        weights.data /= weights.data + SATURATION * (1 + LENGTH_WEIGHT * (lengths - 1))
        weights.data *= self.idf[weights.indices]
        return weights.T.tocsr()


@dataclass(frozen=True)
class Bm25:
    """The BM25 score per word of the question.

    Each answer changes every weight, so there is a new edition of the index each time the answers
    have grown by 2% since the fit. A question is scored by the last edition before its `known_at`.
    """

    kind: Profile
    profiles: Profiles
    fitted_answers: int

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        kind = settings.retrieval.profile
        return cls(kind, Profiles.of(history, kind), history.answers.height)

    def observe(self, history: History) -> Self:
        return replace(self, profiles=Profiles.of(history, self.kind))

    def score(self, questions: Questions) -> np.ndarray:
        editions, queries = self._editions(moments_of(questions)), shares(questions.words)
        scores = np.empty((len(questions), self.profiles.people), np.float32)
        for edition in np.unique(editions):
            index, rows = self._index(edition), np.flatnonzero(editions == edition)
            for some in blocks(len(rows), 1 + SUMS_AT_ONCE // max(1, len(self.profiles))):
                scores[rows[some]] = self.profiles.best(index.sums(queries[rows[some]]))
        return scores

    def _editions(self, moments: np.ndarray) -> np.ndarray:
        """For each moment, the microsecond before which answers are in the index."""
        sizes = np.append(0, np.ceil(max(self.fitted_answers, 1) * GROWTH ** np.arange(-999, 999)))
        known = self.profiles.entries_before(moments)
        indexed = sizes[np.searchsorted(sizes, known, side="right") - 1].astype(int)
        return np.append(-NEVER, self.profiles.entries["created"].to_numpy() + 1)[indexed]

    @cached_property
    def _index(self) -> Callable[[int], Window]:
        """Replay goes forward in time, in a few threads, so the last editions are kept."""
        profiles = self.profiles

        def index(edition: int) -> Window:
            counts = profiles.counts(before=edition)
            return Window.still(Bm25Statistics.of(counts).weights(counts))

        return lru_cache(2)(index)
