"""BM25 over the same profiles as the language models, indexed by bm25s."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from whoknows.asof.moments import NEVER, moments_of
from whoknows.history import History, Questions
from whoknows.models.retrieval.profiles import Profiles, shares
from whoknows.models.retrieval.window import products
from whoknows.settings import Settings
from whoknows.settings.retrieval import Profile

GROWTH = 1.02  # of the answers, from one edition of the index to the next


def bm25_index(counts: sparse.csr_array, **options: Any) -> Any:
    """A `bm25s.BM25` whose documents are the rows and whose token ids are the columns."""
    import bm25s  # it loads numba

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG
    tokens = np.repeat(counts.indices, counts.data.astype(np.int32)).data
    ends = np.cumsum(counts.sum(axis=1).astype(np.int64)).tolist()
    documents = [tokens[start:end] for start, end in pairwise([0, *ends])]
    vocabulary = {word: word for word in range(counts.shape[1])}
    index = bm25s.BM25(**options)
    index.index((documents, vocabulary), create_empty_token=False, show_progress=False)
    return index


def bm25_weights(counts: sparse.csr_array) -> sparse.csr_array:
    """Words × documents. Empty documents take no part in the statistics."""
    shape = counts.shape[::-1]
    filled = np.flatnonzero(np.diff(counts.indptr)).astype(np.int32)
    if not len(filled):
        return sparse.csr_array(shape, dtype=np.float32)
    index = bm25_index(counts[filled]).scores
    starts = index["indptr"].astype(np.int32)
    return sparse.csr_array((index["data"], filled[index["indices"]], starts), shape=shape)


@dataclass(frozen=True)
class Bm25:
    """The BM25 score per word of the question.

    bm25s cannot add to an index, so there is a new edition each time the answers have grown by
    2% since the fit. A question is scored by the last edition before its `known_at`.
    """

    kind: Profile
    profiles: Profiles
    fitted_answers: int
    weights: sparse.csr_array  # words × profiles, in the latest edition

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        kind = settings.retrieval.profile
        profiles = Profiles.of(history, kind)
        return cls(kind, profiles, history.answers.height, bm25_weights(profiles.counts()))

    def observe(self, history: History) -> Self:
        profiles = Profiles.of(history, self.kind)
        [latest] = _editions(profiles, self.fitted_answers, np.array([NEVER]))
        weights = bm25_weights(profiles.counts(before=latest))
        return replace(self, profiles=profiles, weights=weights)

    def score(self, questions: Questions) -> np.ndarray:
        moments = np.append(moments_of(questions), NEVER)
        *editions, latest = _editions(self.profiles, self.fitted_answers, moments)
        scores = np.empty((len(questions), self.profiles.people), np.float32)
        queries = shares(questions.words)
        for edition in np.unique(editions):
            weights = self.weights if edition == latest else self._earlier_weights(edition)
            rows = np.flatnonzero(editions == edition)
            for some, sums in products(queries[rows], weights):
                scores[rows[some]] = self.profiles.best(sums)
        return scores

    @cached_property
    def _earlier_weights(self) -> Callable[[int], sparse.csr_array]:
        """Replay goes forward in time, so one edition at a time is kept."""
        profiles = self.profiles
        return lru_cache(1)(lambda edition: bm25_weights(profiles.counts(before=edition)))


def _editions(profiles: Profiles, fitted_answers: int, moments: np.ndarray) -> np.ndarray:
    """For each moment, the microsecond before which answers are in the index."""
    created = np.sort(profiles.entries["created"].to_numpy())
    sizes = np.append(0, np.ceil(max(fitted_answers, 1) * GROWTH ** np.arange(-999, 999)))
    indexed = sizes[np.searchsorted(sizes, np.searchsorted(created, moments), side="right") - 1]
    return np.append(-NEVER, created + 1)[indexed.astype(int)]
