"""Fading counts that can be read as they stood at any moment."""

from dataclasses import dataclass

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.routing.timeline import Moments, Timeline


@dataclass(frozen=True)
class Tally:
    """Events under integer keys. Each event holds its key's faded sums up to itself.

    So a reading is one binary search, and no later event can change a bit of it.
    """

    codes: np.ndarray  # key × span + tick, sorted, after one that belongs to no key
    sums: np.ndarray  # series × events
    fading: np.ndarray  # per series, the days in which an event's weight falls to 1/e
    span: int

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        keys: np.ndarray,
        ticks: np.ndarray,
        fading: tuple[float, ...],
        weights: np.ndarray | float = 1.0,
    ) -> "Tally":
        """Tally events. `weights` is one number, or an array of series × events."""
        span = len(timeline.times) + 1
        if int(keys.max(initial=0)) * span >= 2**62:
            raise WhoknowsError("The history is too long to route from. Use its later years only.")
        codes = keys.astype(np.int64) * span + ticks
        order = np.argsort(codes)
        sums = np.zeros((len(fading), len(keys) + 1), np.float32)
        sums[:, 1:] = weights[:, order] if isinstance(weights, np.ndarray) else weights
        rates = np.array(fading, np.float32)
        _accumulate(sums[:, 1:], keys[order], timeline.days[ticks[order]], rates)
        return cls(np.append(np.iinfo(np.int64).min // 2, codes[order]), sums, rates, span)

    def read(self, keys: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """For moments × keys: each series of sums, and the days since the key's last event."""
        places, ticks = self._last(keys, moments.ticks[:, None])
        ages = _ages(ticks, moments)
        return self.sums.take(places, axis=1) * np.exp(ages / -self.fading[:, None, None]), ages

    def read_all(self, count: int, moments: Moments, series: int = 0) -> np.ndarray:
        """Moments × the keys below `count`: one series of sums."""
        keys = np.arange(count)[None]
        earliest, latest = moments.ticks.min(initial=self.span - 1), moments.ticks.max(initial=0)
        places, ticks = self._last(keys, earliest)
        sums = _ages(ticks, moments)
        sums /= -self.fading[series]
        np.exp(sums, out=sums)
        sums *= self.sums[series, places]
        # Only the keys with an event between the moments need a search for each.
        moved = np.flatnonzero(places != self._last(keys, latest)[0])
        places, ticks = self._last(moved[None], moments.ticks[:, None])
        faded = np.exp(_ages(ticks, moments) / -self.fading[series])
        sums[:, moved] = self.sums[series, places] * faded
        return sums

    def latest(
        self, keys: np.ndarray, moments: Moments, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last `count` events of one key per moment: the row in `keys`, and the tick."""
        bases = keys.astype(np.int64) * self.span
        stops = np.searchsorted(self.codes, bases + moments.ticks)
        sizes = np.minimum(stops - np.searchsorted(self.codes, bases), count)
        rows = np.repeat(np.arange(len(keys)), sizes)
        places = np.arange(len(rows)) + np.repeat(stops - sizes.cumsum(), sizes)
        return rows, self.codes[places] - bases[rows]

    def _last(self, keys: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place and tick of each key's last event. The tick is negative if there is none."""
        bases = keys.astype(np.int64) * self.span
        places = np.searchsorted(self.codes, bases + before) - 1
        return places, self.codes[places] - bases


def _ages(ticks: np.ndarray, moments: Moments) -> np.ndarray:
    days = np.where(ticks < 0, -np.inf, moments.days.take(ticks, mode="clip"))
    ages = np.empty((len(moments.clocks), ticks.shape[1]), np.float32)
    return np.subtract(moments.clocks[:, None], days, out=ages)


def _accumulate(sums: np.ndarray, keys: np.ndarray, days: np.ndarray, fading: np.ndarray) -> None:
    """Running faded sums within each key, in place, by a scan that doubles its reach each pass."""
    later = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    reach = 1
    while len(later):
        earlier = later - reach
        gaps = (days[earlier] - days[later]).astype(np.float32)
        for series, scale in zip(sums, fading, strict=True):
            series[later] += series[earlier] * np.exp(gaps / scale)
        reach *= 2
        later = later[(later >= reach) & (keys.take(later - reach, mode="clip") == keys[later])]
