"""Whether a person has answered questions like this one."""

import math
from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.compiled import kernel
from whoknows.models.router.features.record import Record
from whoknows.models.router.observed import WORD_UNIT, Observed
from whoknows.models.router.profiles import YEARS
from whoknows.models.router.queries import Queries
from whoknows.models.router.shortlist import Matches

SMOOTHING = 40.0  # answers; Dirichlet's μ
NEIGHBOUR_FADINGS = np.array([28.0, 240.0, 3000.0])  # days in which a vote falls to a quarter
FAINTEST = 0.05  # the cosine below which a thread is no neighbour; most are, with one word shared
NEWEST, OLDEST = 0.1, 1000.0  # days; between these, recency falls with the log of the age
_SCATTER = 40503  # Knuth's multiplier for hashing


class Overlap(NamedTuple):
    """A person's answers under some keys, such as tags. Each is a mean over the question's keys."""

    likelihood: np.ndarray  # query likelihood, as a log ratio to the site's
    share: np.ndarray  # of all the answers under the key
    coverage: np.ndarray  # whether they have any
    recency: np.ndarray
    cosine: np.ndarray

    @classmethod
    def of(
        cls,
        matches: Matches,
        people: np.ndarray,
        record: Record,
        queries: Queries,
        observed: Observed,
    ) -> tuple["Overlap", np.ndarray]:
        """The features, and per question the weight of its keys that anyone had answered under."""
        (bounds, _, weights), (starts, rows, *_) = matches
        answers, posts = record.profile.answers_over(YEARS), observed.posts
        everyones = answers.sum(axis=1).astype(np.float64)
        columns = queries.clock, posts.time, posts.person
        sums, known = _overlap(bounds, weights, starts, rows, people, everyones, *columns)
        likelihood, share, coverage, recency, roots = sums
        likelihood -= (known > 0)[:, None] * np.log1p(answers / SMOOTHING)
        share, cosine = np.log(share + 0.002), roots / np.sqrt(answers + 1)
        return cls(likelihood, share, coverage, recency, cosine), known


class Neighbours(NamedTuple):
    """Earlier threads with words in common vote for their answerers, by cosine to the fourth."""

    votes_in_weeks: np.ndarray
    votes_in_months: np.ndarray
    votes_in_years: np.ndarray
    share: np.ndarray  # of the shortlist's votes in months
    nearest: np.ndarray  # the cosine of their nearest thread

    @classmethod
    def of(
        cls, words: Matches, people: np.ndarray, queries: Queries, observed: Observed
    ) -> "Neighbours":
        (bounds, _, weights), (starts, rows, theirs, _) = words
        posts, weights = observed.posts, weights / WORD_UNIT
        votes, nearest = _neighbours(
            bounds, weights, starts, rows, theirs, people, queries.clock, posts.time, posts.person
        )
        share = votes[1] / (votes[1].sum(axis=1, keepdims=True) + 1e-4)
        return cls._make((*np.log(votes + 1e-4), np.log(share + 0.01), nearest))


@kernel
def _overlap(
    bounds: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    people: np.ndarray,
    everyones: np.ndarray,
    clock: np.ndarray,
    time: np.ndarray,
    person: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    sums, known = np.zeros((5, *people.shape)), np.zeros(len(people))
    likelihood, share, coverage, recency, roots = sums
    last, size = people.max() + 1, people.shape[1]  # each stands for everyone who is not listed
    places = np.full(last + 1, size, np.uint32)
    counts, newest = np.zeros(size + 1, np.int32), np.zeros(size + 1, np.uint32)
    for query in range(len(people)):
        places[people[query]], places[last] = np.arange(size), size
        for key in range(bounds[query], bounds[query + 1]):
            answers, weight = rows[starts[key] : starts[key + 1]], weights[key]
            if not len(answers):
                continue
            known[query] += weight
            counts[:] = 0
            for back in range(len(answers) - 1, -1, -1):
                row = np.uint32(answers[back])
                place = places[np.uint32(min(person[row], last))]
                counts[place] += 1
                newest[place] = row
            # P(key | person) / P(key) = (count / P(key) + μ) / (answers + μ)
            rarity = (everyones[query] + 1) / (len(answers) + 0.5)
            for place in range(size):
                count = np.float64(counts[place])
                if count > 0:
                    age = (clock[query] - time[newest[place]]) / DAY
                    likelihood[query, place] += weight * math.log(1 + count * rarity / SMOOTHING)
                    share[query, place] += weight * count / (len(answers) + 1)
                    coverage[query, place] += weight
                    recency[query, place] += weight * math.log(1 + OLDEST / (age + NEWEST))
                    roots[query, place] += weight * math.sqrt(count)
        places[people[query]] = size
        if known[query]:
            sums[:, query] /= known[query]
    return sums.astype(np.float32), known


@kernel
def _neighbours(
    bounds: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    theirs: np.ndarray,
    people: np.ndarray,
    clock: np.ndarray,
    time: np.ndarray,
    person: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    votes, nearest = np.zeros((len(NEIGHBOUR_FADINGS), *people.shape)), np.zeros(people.shape)
    last = people.max() + 1
    places = np.full(last + 1, -1, np.int32)
    # Cosines are summed in a hash table, as an array over all posts would grow with the history.
    most = (starts[bounds[1:]] - starts[bounds[:-1]]).max()
    mask = 2 ** int(math.log2(2 * most + 1) + 1) - 1
    filed, cosines = np.full(mask + 1, -1, np.int32), np.zeros(mask + 1)
    used, near = np.empty(most + 1, np.uint32), np.empty(most + 1, np.uint32)
    for query in range(len(people)):
        places[people[query]], places[last], count = np.arange(people.shape[1]), -1, 0
        for key in range(bounds[query], bounds[query + 1]):
            span, weight = slice(starts[key], starts[key + 1]), weights[key]
            for row, their_weight in zip(rows[span], theirs[span]):  # noqa: B905  (for numba)
                slot = np.uint32(np.int64(row) * _SCATTER & mask)
                while (filed[slot] != row) & (filed[slot] >= 0):
                    slot = np.uint32((slot + 1) & mask)
                used[count] = slot
                count += int(filed[slot] < 0)
                filed[slot] = row
                cosines[slot] += weight * their_weight
        # Whether a thread votes is a toss-up, so they are sifted without a branch to mispredict.
        voters = 0
        for slot in used[:count]:
            near[voters], author = slot, np.uint32(min(person[np.uint32(filed[slot])], last))
            voters += int((cosines[slot] > FAINTEST) & (places[author] >= 0))
        for slot in near[:voters]:
            row, cosine = filed[slot], cosines[slot]
            place, age = places[person[row]], (clock[query] - time[row]) / DAY
            vote = (cosine * cosine) * (cosine * cosine)
            for series, fading in enumerate(NEIGHBOUR_FADINGS):
                left = fading / (fading + age)
                votes[series, query, place] += vote * left * left
            nearest[query, place] = max(nearest[query, place], cosine)
        for slot in used[:count]:
            filed[slot], cosines[slot] = -1, 0.0
        places[people[query]] = -1
    return votes.astype(np.float32), nearest.astype(np.float32)
