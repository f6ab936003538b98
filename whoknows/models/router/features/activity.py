"""Whether a person is around, and how they answer."""

from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY
from whoknows.models.router.features.record import Record
from whoknows.models.router.profiles import (
    ACTIVITY,
    HALF_YEAR,
    LATE,
    MONTH,
    WAVES,
    YEARS,
    is_weekend,
    waves,
)
from whoknows.models.router.queries import Queries

MINUTES = 0.003  # in days: the shortest pause that is told from none
RARELY = 0.3  # the floor of a count of posts that have some trait
SETTLED = 20  # answers, after which a pause no longer means that someone has left
WEEKEND = 0.25  # the usual share of answers that are written on it
# Answers come mostly in the next few hours: a bell around 80 minutes on, an hour and a half wide.
_COMING = 80 * DAY // 1440
_SPREAD = 2 * np.exp(-((np.tile(WAVES, 2)[:, None] * 2 * np.pi * 1.5 / 24) ** 2) / 2)
_LOG_WAITS = np.log([0.01, *LATE])  # up to the first, a question is as good as new


class Activity(NamedTuple):
    answers_in_hours: np.ndarray
    answers_in_a_day: np.ndarray
    answers_in_a_week: np.ndarray
    answers_in_a_month: np.ndarray
    answers_in_years: np.ndarray
    answers_in_half_a_year: np.ndarray
    answers_within_the_hour: np.ndarray
    first_answers: np.ndarray
    delay: np.ndarray
    delay_squared: np.ndarray
    questions: np.ndarray  # among their latest other posts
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
        delay = record.profile.delay[0] / (record.profile.answers_over(HALF_YEAR) + 1)
        return cls._make(
            (
                *np.log(record.profile.answers * lasting + 0.1),
                *np.log(record.profile.prompt + RARELY),
                delay,
                np.square(delay),
                np.log(record.questions + RARELY),
                np.log1p(record.tenure),
                np.log(np.maximum(record.tenure - record.idle, 0) + 0.1),
                minutes_idle,
                np.log1p(record.idle),
                minutes_idle * np.log(record.profile.answers_over(YEARS) / SETTLED + 0.005),
                np.log(record.idle_before + (stale + 0.05)),
                np.log(record.silent + (stale + MINUTES)),
            )
        )


class TimeOfDay(NamedTuple):
    coming_hours: np.ndarray  # their answers at this time of day, against an even spread
    coming_hours_in_a_month: np.ndarray
    weekday: np.ndarray  # the same for weekdays, or for the weekend

    @classmethod
    def of(cls, record: Record, queries: Queries) -> "TimeOfDay":
        profile, lately = record.profile, record.profile.answers_over(HALF_YEAR)
        coming = waves(queries.now + _COMING) * _SPREAD * queries.timed
        side = np.where(is_weekend(queries.now), 1 / WEEKEND, -1 / (1 - WEEKEND)) * queries.timed
        coming, side = (values.astype(np.float32)[..., None] for values in (coming, side))
        this_month = (profile.hours_in_a_month * coming).sum(axis=0)
        return cls(
            _lift((profile.hours * coming).sum(axis=0), lately, doubt=2),
            _lift(this_month, profile.answers_over(MONTH), doubt=1),
            _lift((profile.weekend[0] - WEEKEND * lately) * side, lately, doubt=5),
        )


class Waiting(NamedTuple):
    late_answers: np.ndarray  # the share of theirs that went to questions which had waited as long
    answered_newer: np.ndarray  # while this one waited: they have probably passed it over
    answered_older: np.ndarray

    @classmethod
    def of(cls, record: Record, queries: Queries) -> "Waiting":
        # "As long" is at least half as long. Between the waits that profiles count, it is blended.
        place = np.interp(np.log(queries.wait / 2 + 1e-3), _LOG_WAITS, np.arange(len(_LOG_WAITS)))
        weights = np.maximum(1 - abs(place - np.arange(1, len(_LOG_WAITS))[:, None]), 0)
        shares = np.log(
            (record.profile.late + RARELY) / (record.profile.answers_over(HALF_YEAR) + RARELY)
        )
        late = (shares * weights.astype(np.float32)[..., None]).sum(axis=0)
        return cls(late, np.log1p(record.newer), np.log1p(record.older))


def _lift(excess: np.ndarray, answers: np.ndarray, doubt: float) -> np.ndarray:
    """The log of (answers + excess) / answers, as if `doubt` more had been spread evenly."""
    return np.log1p(np.maximum(excess, -answers) / (answers + doubt))
