"""The people worth ranking for a question: those who lately answered ones like it, or any.

Only the latest answers under each key are read, so the cost does not grow with the history.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whoknows.asof.index import Index, Postings
from whoknows.asof.moments import DAY
from whoknows.compiled import kernel
from whoknows.models.router.involved import Involved
from whoknows.models.router.observed import EVERYTHING, Observed
from whoknows.models.router.queries import Queries
from whoknows.models.router.words import Terms


class Source(NamedTuple):
    read: int  # answers per key, for the features
    voting: int  # the latest of those, which vote for the shortlist
    weight: float  # of all its votes together


# Reading more than these gained nothing on validation.
SITE = Source(read=300, voting=300, weight=1.0)
TAGS = Source(read=1000, voting=200, weight=1.5)
WORDS = Source(read=250, voting=30, weight=1.0)
ASKER = Source(read=50, voting=10, weight=0.1)
SOURCES = SITE, TAGS, WORDS, ASKER
INVOLVED = 0.05  # for a mention or a comment in the thread itself: enough to be listed
HALVED_AFTER = 60.0  # days; a vote's weight falls as 1 / (1 + age / this)


class Matches(NamedTuple):
    """Some questions' keys, and the latest answers under each."""

    terms: Terms
    answers: Postings


@dataclass(frozen=True)
class Shortlist:
    people: np.ndarray  # questions × places, in order of row, padded with -1; never the asker
    shares: np.ndarray  # questions × all people: their weighted share of the votes
    askers: np.ndarray  # per question, a person or -1
    arrived: np.ndarray  # per question, how many people had answered by then
    involved: Involved
    tags: Matches
    words: Matches
    asker: Matches

    @classmethod
    def of(cls, queries: Queries, observed: Observed, size: int) -> "Shortlist":
        def read(index: Index, terms: Terms, source: Source) -> Matches:
            before = terms.per_key(queries.before)
            return Matches(terms, index.latest(terms.keys, before, source.read))

        indexes, posts = observed.indexes, observed.posts
        matches = (
            read(indexes.site, Terms.one_each(np.full(len(queries), EVERYTHING)), SITE),
            read(indexes.by_tag, queries.tags, TAGS),
            read(indexes.by_word, queries.words, WORDS),
            read(indexes.by_asker, Terms.one_each(queries.asker), ASKER),
        )
        voters = tuple(
            (terms.starts, terms.weights, answers.starts, answers.rows, voting, weight)
            for (terms, answers), (_, voting, weight) in zip(matches, SOURCES, strict=True)
        )
        count, arrived = len(observed.people), observed.arrivals.searchsorted(queries.before)
        askers = observed.people.with_ids(queries.asker)
        askers[askers >= arrived] = -1  # that they will answer one day is not yet known
        shares = _shares(voters, queries.clock, posts.time, posts.person, count, HALVED_AFTER * DAY)
        involved = Involved.of(queries, observed, arrived)
        for parts in involved.mentioned, involved.called, involved.commented:
            if len(parts.query):
                shares[parts.query, parts.person] += INVOLVED
        return cls(_leaders(shares, askers, size), shares, askers, arrived, involved, *matches[1:])

    def listed_shares(self) -> np.ndarray:
        """Questions × places."""
        return self.shares[np.arange(len(self.people))[:, None], self.people] * (self.people >= 0)


@kernel
def _shares(
    voters: tuple,
    clock: np.ndarray,
    time: np.ndarray,
    person: np.ndarray,
    people: int,
    halved_after: float,
) -> np.ndarray:
    """A key's votes add up to about its weight. The latest tenth of them count most."""
    shares = np.zeros((len(clock), people), np.float32)
    for bounds, weights, starts, rows, voting, source_weight in voters:
        votes = np.empty(voting)
        for query in range(len(clock)):
            known = 0.0  # a key that nobody has answered under counts for nothing
            for key in range(bounds[query], bounds[query + 1]):
                known += weights[key] * (starts[key + 1] > starts[key])
            for key in range(bounds[query], bounds[query + 1]):
                latest, total = rows[starts[key] : starts[key + 1]][:voting], 1 / voting
                for back, row in enumerate(latest):
                    age = (clock[query] - time[row]) / halved_after
                    votes[back] = 1 / ((back + 1 + voting / 10) * (1 + age))
                    total += votes[back]
                if len(latest):
                    scale = source_weight * weights[key] / known / total
                    for back, row in enumerate(latest):
                        shares[query, person[row]] += votes[back] * scale
    return shares


@kernel
def _leaders(shares: np.ndarray, askers: np.ndarray, size: int) -> np.ndarray:
    """Ties go to whoever answered first."""
    leaders = np.full((len(shares), size), -1, np.int32)
    voted, theirs = np.empty(shares.shape[1], np.int32), np.empty(shares.shape[1], np.float32)
    for query, row in enumerate(shares):
        count = 0
        for person in np.flatnonzero(row):
            voted[count], theirs[count] = person, row[person]
            count += int(person != askers[query])
        least = np.partition(theirs[:count], count - size)[count - size] if count > size else 0.0
        ties, place = size - np.count_nonzero(theirs[:count] > least), 0
        for at in range(count):
            if theirs[at] > least or (theirs[at] == least and ties > 0):
                leaders[query, place] = voted[at]
                place, ties = place + 1, ties - int(theirs[at] == least)
    return leaders
