"""How like a question is to those that a person answered, in the likeness space."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.compiled import kernel
from whoknows.models.router.features.record import Record
from whoknows.models.router.observed import Observed
from whoknows.models.router.profiles import YEARS
from whoknows.models.router.queries import Queries
from whoknows.models.router.space import UNIT, cosines

DOUBT = 3.0  # answers; a mean of few is shrunk as if so many more had no subject
FAINTEST = 0.02  # the floor of a sum of cosines to the fourth
FADING = 60.0  # days in which an answer's weight falls to a quarter


class Likeness(NamedTuple):
    # Against the mean of all the questions that they answered:
    product: np.ndarray
    cosine: np.ndarray
    cosine_squared: np.ndarray
    narrowness: np.ndarray  # the length of that mean: near 1 for a specialist
    narrowness_squared: np.ndarray
    # Against each of the latest, which finds one subject among several:
    close: np.ndarray  # the mean of the cosine to the fourth
    close_lately: np.ndarray
    closest: np.ndarray

    @classmethod
    def of(cls, record: Record, queries: Queries, observed: Observed) -> "Likeness":
        subjects, count = record.profile.subjects, record.profile.answers_over(YEARS) + DOUBT
        product = np.einsum("dqp,qd->qp", subjects, queries.vectors / np.float32(UNIT)) / count
        narrowness = np.sqrt(np.einsum("dqp,dqp->qp", subjects, subjects)) / count
        cosine = product / (narrowness + DOUBT / count)
        means = product, cosine, np.square(cosine), narrowness, np.square(narrowness)
        (starts, rows, *_), posts = record.latest, observed.posts
        firsts = starts[:: count.shape[1]].copy()
        each = cosines(queries.vectors, firsts, rows, posts.question, observed.vectors)
        sums = _closeness(starts, rows, each, queries.clock, posts.time)
        return cls._make((*means, *np.log(sums[:2]), sums[2]))


@kernel
def _closeness(
    starts: np.ndarray, rows: np.ndarray, cosines: np.ndarray, clock: np.ndarray, time: np.ndarray
) -> np.ndarray:
    sums = np.empty((3, len(clock), (len(starts) - 1) // len(clock)), np.float32)
    for key, (query, place) in enumerate(np.ndindex(sums.shape[1:])):
        close = lately = FAINTEST
        count, weights, closest = 2.0, 1.0, 0.0
        for at in range(starts[key], starts[key + 1]):
            cosine = max(cosines[at], 0.0)
            fourth = (cosine * cosine) * (cosine * cosine)
            left = FADING * DAY / (FADING * DAY + (clock[query] - time[rows[at]]))
            close, count, closest = close + fourth, count + 1, max(closest, cosine)
            lately, weights = lately + left * left * fourth, weights + left * left
        sums[0, query, place], sums[1, query, place] = close / count, lately / weights
        sums[2, query, place] = closest
    return sums
