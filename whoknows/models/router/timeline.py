"""Everything that happened, in order, and how much of it a question may know."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.asof.moments import DAY, microseconds, moments_of
from whoknows.history import History, Questions


@dataclass(frozen=True)
class Moments:
    """When each of some questions is scored."""

    ticks: np.ndarray  # the question knows the events with a lower tick
    clocks: np.ndarray  # the day of the newest post among those, at which activity is measured
    days: np.ndarray  # the day of every event of the timeline, by tick

    def __getitem__(self, rows: np.ndarray) -> "Moments":
        return Moments(self.ticks[rows], self.clocks[rows], self.days)


@dataclass(frozen=True)
class Timeline:
    """Questions, answers and votes as one series of events. An event's place in it is its tick."""

    times: np.ndarray
    clocks: np.ndarray  # the time of the newest post before each tick, and after the last
    answerers: np.ndarray  # the person who answered at each tick, or -1

    @classmethod
    def of(cls, history: History) -> tuple["Timeline", list[np.ndarray]]:
        """The timeline, and the ticks of the history's questions, answers and votes."""
        parts = history.questions.table["created"], history.answers["created"], history.votes["at"]
        times = microseconds(pl.concat(parts))
        order = np.argsort(times, kind="stable")
        ticks = np.empty_like(order)
        ticks[order] = np.arange(len(order))
        asked, answered, voted = np.split(ticks, np.cumsum([len(part) for part in parts[:2]]))
        clocks = np.append(0, times[order])
        clocks[voted + 1] = 0
        answerers = np.full(len(order), -1, np.int32)
        answerers[answered] = history.answers["person"].to_numpy()
        return cls(times[order], np.maximum.accumulate(clocks), answerers), [asked, answered, voted]

    @cached_property
    def days(self) -> np.ndarray:
        return self.times / DAY

    def moments(self, questions: Questions) -> Moments:
        known_at = moments_of(questions)
        ticks = np.searchsorted(self.times, known_at)
        return Moments(ticks, self.clocks[ticks] / DAY, self.days)
