"""Fading counts that can be read as they stood at any moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whoknows.models.router.events import Events
from whoknows.models.router.timeline import Moments, Timeline


@dataclass(frozen=True)
class Tally:
    """Each event holds its key's faded sums up to itself, so no later event can move them."""

    events: Events
    sums: np.ndarray  # series × events
    fading: np.ndarray  # per series, the days in which an event's weight falls to 1/e

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        keys: np.ndarray,
        ticks: np.ndarray,
        fading: tuple[float, ...],
        weights: np.ndarray | None = None,
    ) -> "Tally":
        """Tally events. Each counts as 1, unless there are `weights`: series × events."""
        events, order = Events.of(timeline, keys, ticks)
        sums = np.zeros((len(fading), len(keys) + 1), np.float32)
        sums[:, 1:] = 1 if weights is None else weights[:, order]
        days = timeline.days[ticks[order]]
        for later, reach in _scan_steps(events.ordinals()):
            gaps = (days[later - reach] - days[later]).astype(np.float32)
            for series, scale in zip(sums[:, 1:], fading, strict=True):
                series[later] += series[later - reach] * np.exp(gaps / scale)
        return cls(events, sums, np.array(fading, np.float32))

    @classmethod
    def join(cls, parts: Sequence["Tally"]) -> "Tally":
        """One tally from several whose keys follow one another."""
        sums = np.hstack([parts[0].sums, *(part.sums[:, 1:] for part in parts[1:])])
        return cls(Events.join([part.events for part in parts]), sums, parts[0].fading)

    def read(self, keys: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
        """For moments × keys: each series of sums, and the days since the key's last event."""
        places, ticks = self.events.last(keys, moments.ticks[:, None])
        ages = _ages(ticks, moments)
        return self.sums.take(places, axis=1) * np.exp(ages / -self.fading[:, None, None]), ages

    def days_since_last_but_one(self, keys: np.ndarray, moments: Moments) -> np.ndarray:
        """Moments × keys. It is infinite where a key has had fewer than two events."""
        _, last = self.events.last(keys, moments.ticks[:, None])
        return _ages(self.events.last(keys, np.maximum(last, 0))[1], moments)

    def read_all(self, count: int, moments: Moments, series: int = 0) -> np.ndarray:
        """Moments × the keys below `count`: one series of sums."""

        def faded(places: np.ndarray, ticks: np.ndarray) -> np.ndarray:
            sums = _ages(ticks, moments)
            sums /= -self.fading[series]
            np.exp(sums, out=sums)
            sums *= self.sums[series, places]
            return sums

        keys = np.arange(count)[None]
        latest = moments.ticks.max(initial=0)
        places, ticks = self.events.last(keys, moments.ticks.min(initial=latest))
        sums = faded(places, ticks)
        # Only the keys with an event between the moments need a search for each.
        moved = np.flatnonzero(places != self.events.last(keys, latest)[0])
        sums[:, moved] = faded(*self.events.last(moved[None], moments.ticks[:, None]))
        return sums


def _ages(ticks: np.ndarray, moments: Moments) -> np.ndarray:
    days = np.where(ticks < 0, -np.inf, moments.days.take(ticks, mode="clip"))
    ages = np.empty((len(moments.clocks), ticks.shape[1]), np.float32)
    return np.subtract(moments.clocks[:, None], days, out=ages)


def _scan_steps(ordinals: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """The steps of a Brent–Kung scan within each key: places, and how far back each adds from.

    It takes linear time, and the order of an event's additions depends on its ordinal alone.
    """
    up, down = [], []
    places, reach = np.flatnonzero(ordinals > 1), 1
    while len(places):
        numbers = ordinals[places]
        even = numbers & reach == 0
        down.append((places[~even & (numbers > reach)], reach))
        places = places[even]
        up.append((places, reach))
        reach *= 2
    return up + down[::-1]
