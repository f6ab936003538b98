"""Who answers the questions that have a feature, such as a tag, a word or an hour."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from whoknows.matrices import batches, row_numbers
from whoknows.models.router.events import Events
from whoknows.models.router.posts import Posts
from whoknows.models.router.tally import Tally
from whoknows.models.router.timeline import Moments
from whoknows.work import in_threads

EVENTS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Facet:
    """Answers tallied under each of their features."""

    everyone: Events  # by feature
    each: Tally  # by feature and person
    people: int

    @classmethod
    def of(cls, posts: Posts, features: sparse.csr_array, fading: tuple[float, ...]) -> "Facet":
        """`features` has a row for each of the posts' answers."""
        timeline, people = posts.timeline, len(posts.history.people)
        by_feature = features.tocsc()

        def build(columns: slice) -> tuple[Events, Tally]:
            answers, keys = by_feature[:, columns].tocoo().coords
            keys, ticks = keys.astype(np.int64) + columns.start, posts.answered[answers]
            pairs = keys * people + posts.person[answers]
            return Events.of(timeline, keys, ticks)[0], Tally.of(timeline, pairs, ticks, fading)

        parts = in_threads(build, batches(np.diff(by_feature.indptr), EVENTS_AT_ONCE))
        everyone, each = zip(*parts, strict=True)
        return cls(Events.join(everyone), Tally.join(each), people)

    def read(self, features: sparse.csr_array, moments: Moments, people: np.ndarray) -> "Reading":
        """The tallies for each question's features and its own row of `people`."""
        rows, keys = row_numbers(features), features.indices.astype(np.int64)
        totals = self.everyone.count(keys, moments.ticks[rows])
        counts, ages = self.each.read(keys[:, None] * self.people + people[rows], moments[rows])
        return Reading(features, rows, totals, counts, ages)


@dataclass(frozen=True)
class Reading:
    """A facet's tallies, with a row for each feature of each question."""

    features: sparse.csr_array
    rows: np.ndarray  # each row's question
    totals: np.ndarray  # everyone's answers with the feature
    counts: np.ndarray  # fadings × rows × people; the slowest fading is last
    ages: np.ndarray  # rows × people: days since the last answer with the feature

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Per question, the weighted mean over its known features; 0 if it has none."""
        return self._weights @ values

    def known(self) -> np.ndarray:
        """How many of each question's features anyone had answered."""
        return np.bincount(self.rows, self.totals > 0, self.features.shape[0])

    @cached_property
    def _weights(self) -> sparse.csr_array:
        weights = shares_of_known(self.features, self.totals > 0)
        cells = weights, np.arange(len(weights)), self.features.indptr
        return sparse.csr_array(cells, shape=(self.features.shape[0], len(weights)))


def shares_of_known(features: sparse.csr_array, known: np.ndarray) -> np.ndarray:
    """Each entry's share of its row. One that nobody had answered yet must count for nothing."""
    rows, weights = row_numbers(features), features.data * known
    weights /= np.maximum(np.bincount(rows, weights), 1e-9)[rows]
    return weights
