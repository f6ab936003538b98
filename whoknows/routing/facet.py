"""Who answers the questions that have a feature, such as a tag, a word or an hour."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from whoknows.models.postings import row_numbers
from whoknows.routing.tally import Tally
from whoknows.routing.timeline import Moments, Timeline


@dataclass(frozen=True)
class Facet:
    """Answers tallied under each of their features."""

    everyone: Tally  # by feature
    each: Tally  # by feature and person
    people: int

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        features: sparse.csr_array,
        ticks: np.ndarray,
        people: int,
        fading: tuple[float, ...],
    ) -> "Facet":
        """`features` has a row for the answer at each of `ticks`."""
        keys, ticks = features.indices.astype(np.int64), ticks[row_numbers(features)]
        pairs = keys * people + timeline.answerers[ticks]
        return cls(
            Tally.of(timeline, keys, ticks, fading),
            Tally.of(timeline, pairs, ticks, fading),
            people,
        )

    def read(self, features: sparse.csr_array, moments: Moments, people: np.ndarray) -> "Reading":
        """The tallies for each question's features and its own row of `people`."""
        rows, keys = row_numbers(features), features.indices.astype(np.int64)[:, None]
        totals, _ = self.everyone.read(keys, moments[rows])
        counts, ages = self.each.read(keys * self.people + people[rows], moments[rows])
        return Reading(features, rows, counts, totals, ages)


@dataclass(frozen=True)
class Reading:
    """A facet's tallies, with a row for each feature of each question. The slowest fading is last."""

    features: sparse.csr_array
    rows: np.ndarray  # each row's question
    counts: np.ndarray  # fadings × rows × people
    totals: np.ndarray  # fadings × rows × 1: the counts of everyone
    ages: np.ndarray  # rows × people: days since the last answer with the feature

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Per question, the weighted mean over its features that anyone had answered; else 0."""
        return self._weights @ values

    def known(self) -> np.ndarray:
        """How many of each question's features anyone had answered."""
        return np.bincount(self.rows, self.totals[-1, :, 0] > 0, self.features.shape[0])

    @cached_property
    def _weights(self) -> sparse.csr_array:
        questions = self.features.shape[0]
        weights = self.features.data * (self.totals[-1, :, 0] > 0)
        weights /= np.maximum(np.bincount(self.rows, weights, questions), 1e-9)[self.rows]
        cells = weights, np.arange(len(weights)), self.features.indptr
        return sparse.csr_array(cells, shape=(questions, len(weights)))
