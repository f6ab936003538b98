"""Whether a person is around, and how they answer."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.models.router.features.record import Record
from whoknows.models.router.profiles import ACTIVITY, LATE, waves
from whoknows.models.router.queries import Queries

MINUTES = 0.003  # in days: the shortest pause that is told from none
SETTLED = 20  # answers, after which a pause no longer means that someone has left
# From an hour before now to four after it, the weights of the hours in which answers come.
COMING_HOURS = {-1: 1.0, 0: 2.0, 1: 2.0, 2: 1.5, 3: 1.0, 4: 1.0}
_OFFSETS = np.array([hour * DAY // 24 for hour in COMING_HOURS])
_WEIGHTS = 2 * np.array([*COMING_HOURS.values()]) / sum(COMING_HOURS.values())
_LOG_WAITS = np.log([0.01, *LATE])


class Activity(NamedTuple):
    answers_in_hours: np.ndarray
    answers_in_a_day: np.ndarray
    answers_in_a_week: np.ndarray
    answers_in_a_month: np.ndarray
    answers_in_years: np.ndarray
    answers_in_half_a_year: np.ndarray
    answers_within_the_hour: np.ndarray
    first_answers: np.ndarray
    tenure: np.ndarray
    stay: np.ndarray  # from first answer to last: many answer on one visit and never come back
    minutes_idle: np.ndarray
    days_idle: np.ndarray
    idle_though_settled: np.ndarray
    idle_before: np.ndarray
    silent: np.ndarray

    @classmethod
    def of(cls, record: Record, queries: Queries) -> "Activity":
        stale = queries.staleness.astype(np.float32)[:, None]
        # Who was around an hour before the newest post says little a week later.
        lasting = np.exp(stale / (-2 * ACTIVITY[:, None, None]))
        minutes_idle = np.log(record.idle + (stale + MINUTES))
        return cls._make(
            (
                *np.log(record.profile.answers * lasting + 0.1),
                *np.log(record.profile.prompt + 0.3),
                np.log1p(record.tenure),
                np.log(np.maximum(record.tenure - record.idle, 0) + 0.1),
                minutes_idle,
                np.log1p(record.idle),
                minutes_idle * np.log(record.answers / SETTLED + 0.005),
                np.log(record.idle_before + (stale + 0.05)),
                np.log(record.silent + (stale + MINUTES)),
            )
        )


class TimeOfDay(NamedTuple):
    coming_hours: np.ndarray  # their answers at this time of day, against an even spread

    @classmethod
    def of(cls, record: Record, queries: Queries) -> "TimeOfDay":
        coming = (waves(queries.now[:, None] + _OFFSETS) * _WEIGHTS).sum(axis=2) * queries.timed
        excess = (record.profile.hours * coming.astype(np.float32)[..., None]).sum(axis=0)
        lately = record.answers_lately
        return cls(np.log1p(np.maximum(excess, -lately) / (lately + 2)))


class Waiting(NamedTuple):
    late_answers: np.ndarray  # the share of theirs that went to questions which had waited as long
    answered_newer: np.ndarray  # while this one waited: they have probably passed it over
    answered_older: np.ndarray

    @classmethod
    def of(cls, record: Record, queries: Queries) -> "Waiting":
        # Between the waits that profiles count, the shares are interpolated.
        place = np.interp(np.log(queries.wait / 2 + 1e-3), _LOG_WAITS, np.arange(len(_LOG_WAITS)))
        weights = np.maximum(1 - abs(place - np.arange(1, len(_LOG_WAITS))[:, None]), 0)
        shares = np.log((record.profile.late + 0.3) / (record.answers_lately + 0.3))
        late = (shares * weights.astype(np.float32)[..., None]).sum(axis=0)
        return cls(late, np.log1p(record.newer), np.log1p(record.older))
