"""What is the same for everyone on a shortlist: the question, its wait, and the site's pace."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.compiled import kernel
from whoknows.models.model import HORIZON
from whoknows.models.router.observed import Observed
from whoknows.models.router.posts import Kind
from whoknows.models.router.queries import Queries

PACE_POSTS = 4000  # the latest, which hold some dozens of answers that came after a week
PACE_FADING = 60.0  # days in which a post's weight falls to a quarter


class Context(NamedTuple):
    """One value per question. They tell the ranker which features to trust, and calibrate it."""

    answer_rate: np.ndarray  # the log of `answer_rates`
    hours_waited: np.ndarray
    days_waited: np.ndarray
    timed: np.ndarray
    staleness: np.ndarray
    known_tags: np.ndarray
    known_words: np.ndarray
    nearest: np.ndarray  # the cosine of the nearest earlier thread
    has_asker: np.ndarray
    answers_to_asker: np.ndarray
    asker_answers: np.ndarray
    comments: np.ndarray
    follow_ups: np.ndarray


def answer_rates(queries: Queries, observed: Observed) -> np.ndarray:
    """Of late, the answers within the horizon for each question that had waited as long as this.

    It sets the flow of such answers against the flow of such questions, so it needs no question
    to be followed to its end. Only answers by people who had answered before count.
    """
    posts, wait = observed.posts, queries.wait
    columns = posts.time, posts.kind, posts.person, posts.delay, posts.waited
    waiting, answers = _flows(
        queries.before, queries.clock, wait, HORIZON.days, observed.arrivals, *columns
    )
    # Where nearly all are answered sooner, the few that wait are a noisy difference.
    return (answers + 1 / (1 + wait)) / (np.maximum(waiting, answers / 3) + 2)


@kernel
def _flows(
    before: np.ndarray,
    clock: np.ndarray,
    wait: np.ndarray,
    horizon: int,
    arrivals: np.ndarray,
    time: np.ndarray,
    kind: np.ndarray,
    person: np.ndarray,
    delay: np.ndarray,
    waited: np.ndarray,
) -> np.ndarray:
    flows = np.zeros((2, len(before)))
    for query in range(len(before)):
        waiting = answers = 0.0
        for row in range(max(before[query] - PACE_POSTS, 0), before[query]):
            left = 1 / (1 + (clock[query] - time[row]) / (PACE_FADING * DAY))
            if kind[row] == Kind.QUESTION.value:
                waiting += left * left
            elif kind[row] == Kind.ANSWER.value or kind[row] == Kind.OWN_ANSWER.value:
                if waited[row] < wait[query]:
                    waiting -= left * left * (delay[row] == waited[row])
                elif kind[row] == Kind.ANSWER.value and delay[row] <= wait[query] + horizon:
                    answers += left * left * (arrivals[person[row]] < row)
        flows[0, query], flows[1, query] = waiting, answers
    return flows
