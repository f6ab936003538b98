"""Each person's profile as it stood after each of their answers: their habits and subjects."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.asof.sums import Sums
from whoknows.models.router.posts import Kind, Posts
from whoknows.models.router.space import DIMENSIONS, UNIT
from whoknows.work import blocks

# In days:
HOUR = 1 / 24
MONTH, HALF_YEAR, YEARS = 30.0, 180.0, 1500.0
ACTIVITY = np.array([0.15, 1, 5, MONTH, YEARS, HALF_YEAR], np.float32)  # over which answers fade
LATE = np.array([0.15, 1, 7])  # how long a question had waited for its first answer

WAVES = np.arange(1, 4)  # cycles a day; three tell a morning from a noon and an evening
ANSWERS_AT_ONCE = 20_000
_LARGEST = np.finfo(np.float16).max


class Profile(NamedTuple):
    """Fading sums over a person's answers. Each field's first axis runs over its series."""

    answers: np.ndarray  # one series for each of `ACTIVITY`
    prompt: np.ndarray  # those written within the hour, and those that came first
    delay: np.ndarray  # the log of the hours since their questions were asked
    weekend: np.ndarray
    late: np.ndarray  # one for each of `LATE`
    hours: np.ndarray  # the cosines and sines of their time of day
    hours_in_a_month: np.ndarray
    subjects: np.ndarray  # the vectors of their questions

    def answers_over(self, days: float) -> np.ndarray:
        """The count that fades over so many days, which is one of `ACTIVITY`."""
        return self.answers[ACTIVITY.tolist().index(days)]


_FADINGS = Profile(
    ACTIVITY,
    np.full(2, HALF_YEAR),
    np.full(1, HALF_YEAR),
    np.full(1, HALF_YEAR),
    np.full(len(LATE), HALF_YEAR),
    np.full(2 * len(WAVES), HALF_YEAR),
    np.full(2 * len(WAVES), MONTH),
    np.full(DIMENSIONS, YEARS),
)
_SERIES = np.concatenate(_FADINGS)
_FADES_AS = np.argmax(_SERIES[:, None] == ACTIVITY, axis=1)
_FIELDS = [slice(*ends) for ends in pairwise(accumulate(map(len, _FADINGS), initial=0))]


def waves(times: np.ndarray) -> np.ndarray:
    """Series × times: the cosines and then the sines of the time of day."""
    angles = np.multiply.outer(WAVES, times % DAY * (2 * np.pi / DAY))
    return np.concatenate([np.cos(angles), np.sin(angles)])


def is_weekend(times: np.ndarray) -> np.ndarray:
    """In UTC. The first day of 1970 was a Thursday."""
    return (times // DAY + 3) % 7 >= 5


@dataclass(frozen=True)
class Profiles:
    """Only posts of `Kind.ANSWER` count: a long exchange in one thread is one answer."""

    settled: Sums  # after the posts that have settled
    row: np.ndarray  # per post, the row of `values` for the last answer up to it
    values: np.ndarray  # answers × the series of `Profile`; float16, to halve the largest array

    @classmethod
    def of(cls, posts: Posts, vectors: np.ndarray, settled: int) -> "Profiles":
        """The first so many posts have settled."""
        row, values = _allocated(posts)
        sums = _fill(values, row, Sums.empty(_SERIES), posts, vectors, slice(0, settled))
        _fill(values, row, sums, posts, vectors, slice(settled, len(posts)))
        return cls(sums, row, values)

    def observe(self, posts: Posts, vectors: np.ndarray, settled: int) -> "Profiles":
        """For posts that are the same as before up to `settled`."""
        row, values = _allocated(posts)
        kept = row[settled - 1] + 1 if settled else 0
        values[:kept] = self.values[:kept]
        _fill(values, row, self.settled, posts, vectors, slice(settled, len(posts)))
        return Profiles(self.settled, row, values)

    def read(self, last: np.ndarray, idle: np.ndarray) -> Profile:
        """Series × questions × people, `idle` days after each one's `last` answer, or after -1."""
        rows = np.where(last < 0, -1, self.row[last])
        values = self.values.take(rows, axis=0).astype(np.float32).transpose(2, 0, 1)
        left = np.exp(idle / -ACTIVITY[:, None, None])
        *fields, subjects = _FIELDS
        habits = left[_FADES_AS[: subjects.start]]
        habits *= values[: subjects.start]
        values[subjects] *= left[_FADES_AS[-1]]  # in place, so that each vector stays in one piece
        return Profile._make((*(habits[field] for field in fields), values[subjects]))


def _allocated(posts: Posts) -> tuple[np.ndarray, np.ndarray]:
    """The last row of the values stays zero, for those with no answer."""
    answers = posts.kind == Kind.ANSWER
    values = np.zeros((np.count_nonzero(answers) + 1, len(_SERIES)), np.float16)
    return np.cumsum(answers, dtype=np.int32) - 1, values


def _fill(
    values: np.ndarray, row: np.ndarray, sums: Sums, posts: Posts, vectors: np.ndarray, part: slice
) -> Sums:
    answers = posts.rows(part, Kind.ANSWER)
    for block in blocks(len(answers), ANSWERS_AT_ONCE):
        rows = answers[block]
        delay, waited, time = posts.delay[rows], posts.waited[rows], posts.time[rows]
        hours = waves(time)
        added = Profile(
            answers=np.ones((len(ACTIVITY), len(rows)), np.float32),
            prompt=np.array([delay < HOUR, delay == waited]),
            delay=np.log(delay / HOUR + 0.25)[None],
            weekend=is_weekend(time)[None],
            late=LATE[:, None] < waited,
            hours=hours,
            hours_in_a_month=hours,
            subjects=vectors[posts.question[rows]].T / np.float32(UNIT),
        )
        events = np.concatenate([series.T for series in added], axis=1, dtype=np.float32)
        sums, running = sums.add(posts.person[rows], time / DAY, events)
        values[row[rows]] = running.clip(-_LARGEST, _LARGEST)
    return sums
