"""What each shortlisted person had done by the question's moment, from which features are made."""

from dataclasses import dataclass

import numpy as np

from whoknows.asof.index import Postings
from whoknows.asof.moments import DAY
from whoknows.compiled import kernel
from whoknows.models.router.observed import Observed
from whoknows.models.router.posts import Kind
from whoknows.models.router.profiles import Profile
from whoknows.models.router.queries import Queries

LONGEST_IDLE = 3000.0  # days; also for someone who has no such post
LATEST_ANSWERS, LATEST_OTHERS = 24, 6  # posts that are read one by one; profiles sum up the rest


@dataclass(frozen=True)
class Record:
    """Each array is questions × places, and spans are days before the newest known post."""

    latest: Postings  # their latest answers, with a key for each question and place
    profile: Profile
    idle: np.ndarray  # since their last answer
    idle_before: np.ndarray  # since the one before it
    silent: np.ndarray  # since their last post of any kind
    tenure: np.ndarray  # since their first answer
    newer: np.ndarray  # their answers, while this question waited, to questions asked after it
    older: np.ndarray  # and to those asked before it
    questions: np.ndarray  # how many of their latest other posts are questions

    @classmethod
    def of(cls, people: np.ndarray, queries: Queries, observed: Observed) -> "Record":
        posts, indexes = observed.posts, observed.indexes
        keys, before = people.ravel(), queries.before.repeat(people.shape[1])
        answers = indexes.by_person.latest(keys, before, LATEST_ANSWERS)
        others = indexes.by_author.latest(keys, before, LATEST_OTHERS)
        last, spans = _read(
            (answers.starts, answers.rows),
            (others.starts, others.rows),
            people,
            queries.clock,
            queries.asked,
            observed.arrivals,
            posts.time,
            posts.kind,
            posts.delay,
        )
        return cls(answers, observed.profiles.read(last, spans[0]), *spans)


@kernel
def _read(
    answers: tuple[np.ndarray, np.ndarray],
    others: tuple[np.ndarray, np.ndarray],
    people: np.ndarray,
    clock: np.ndarray,
    asked: np.ndarray,
    arrivals: np.ndarray,
    time: np.ndarray,
    kind: np.ndarray,
    delay: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    last, spans = np.full(people.shape, -1), np.zeros((7, *people.shape), np.float32)
    spans[:3] = LONGEST_IDLE
    idle, idle_before, silent, tenure, newer, older, questions = spans
    (starts, rows), (other_starts, other_rows) = answers, others
    for key, (query, place) in enumerate(np.ndindex(people.shape)):
        if people[query, place] < 0:
            continue
        tenure[query, place] = (clock[query] - time[arrivals[people[query, place]]]) / DAY
        for back in range(starts[key + 1] - starts[key]):
            row = rows[starts[key] + back]
            age = min((clock[query] - time[row]) / DAY, LONGEST_IDLE)
            if back == 0:
                last[query, place], idle[query, place], silent[query, place] = row, age, age
            elif back == 1:
                idle_before[query, place] = age
            if time[row] > asked[query]:
                is_newer = (time[row] - asked[query]) / DAY > delay[row]
                (newer if is_newer else older)[query, place] += 1
            elif back:
                break
        if other_starts[key] < other_starts[key + 1]:
            age = (clock[query] - time[other_rows[other_starts[key]]]) / DAY
            silent[query, place] = min(age, np.float64(silent[query, place]))
        for at in range(other_starts[key], other_starts[key + 1]):
            questions[query, place] += kind[other_rows[at]] == Kind.QUESTION.value
    return last, spans
