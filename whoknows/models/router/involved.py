"""The people who have a part in a question before anyone has answered it."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.models.router.observed import Observed
from whoknows.models.router.posts import Kind
from whoknows.models.router.queries import Queries

LATEST_COMMENTS = 30


class Parts(NamedTuple):
    """One row for each time that a person had some part in a question."""

    query: np.ndarray
    person: np.ndarray
    weight: np.ndarray

    def by_place(self, people: np.ndarray) -> np.ndarray:
        """Questions × places: the summed weights of each person on the shortlists."""
        sums = np.zeros(people.shape, np.float32)
        if len(self.query):
            part, place = np.nonzero(people[self.query] == self.person[:, None])
            np.add.at(sums, (self.query[part], place), self.weight[part])
        return sums


_NONE = Parts(np.empty(0, int), np.empty(0, int), np.empty(0))


class Involved(NamedTuple):
    mentioned: Parts  # in the question
    called: Parts  # mentioned in a comment on it
    commented: Parts
    commented_lately: Parts  # a comment's weight halves in a day
    comments: np.ndarray  # per question, by anyone but the asker
    follow_ups: np.ndarray

    @classmethod
    def of(cls, queries: Queries, observed: Observed, arrived: np.ndarray) -> "Involved":
        """`arrived` is how many people had answered by each question's moment."""
        query, person = queries.mentions
        known = person < arrived[query]
        mentioned = Parts(query[known], person[known], np.ones(np.count_nonzero(known)))
        found = observed.indexes.by_thread.latest(queries.thread, queries.before, LATEST_COMMENTS)
        if not len(rows := found.rows):
            return cls(mentioned, _NONE, _NONE, _NONE, found.totals, found.totals)

        posts, query = observed.posts, np.arange(len(queries)).repeat(np.diff(found.starts))
        ages, ones = (queries.clock[query] - posts.time[rows]) / DAY, np.ones(len(rows))

        def parts(people: np.ndarray, weights: np.ndarray) -> Parts:
            return Parts(query[people >= 0], people[people >= 0], weights[people >= 0])

        follow_ups = np.bincount(query, posts.kind[rows] == Kind.FOLLOW_UP, len(queries))
        return cls(
            mentioned,
            parts(posts.mentioned[rows], ones),
            parts(posts.person[rows], ones),
            parts(posts.person[rows], 1 / (1 + ages)),
            np.diff(found.starts) - follow_ups,
            follow_ups,
        )
