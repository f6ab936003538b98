"""A person's part in this very question, before anyone has answered it."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.models.router.observed import Observed
from whoknows.models.router.posts import Kind
from whoknows.models.router.queries import Queries

LATEST_COMMENTS = np.arange(30)


class Thread(NamedTuple):
    comments: np.ndarray
    comments_lately: np.ndarray

    @classmethod
    def of(
        cls, people: np.ndarray, queries: Queries, observed: Observed
    ) -> tuple["Thread", np.ndarray]:
        """The features, and 2 × questions: the comments by others, and the asker's follow-ups."""
        posts = observed.posts
        found = observed.indexes.by_thread.latest(queries.thread, queries.before, LATEST_COMMENTS)
        theirs, totals = np.zeros((2, *people.shape), np.float32), np.zeros((2, len(people)))
        if len(rows := found.rows):
            query = np.arange(len(people)).repeat(np.diff(found.starts))
            np.add.at(totals, ((posts.kind[rows] == Kind.FOLLOW_UP).astype(int), query), 1)
            comment, place = np.nonzero(
                (people[query] == posts.person[rows, None]) & (people[query] >= 0)
            )
            ages = (queries.clock[query] - posts.time[rows])[comment] / DAY
            np.add.at(theirs[0], (query[comment], place), 1)
            np.add.at(theirs[1], (query[comment], place), 1 / (1 + ages))
        return cls(*np.log1p(theirs)), totals
