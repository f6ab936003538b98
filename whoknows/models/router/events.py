"""An index of events that can be read as it stood at any moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whoknows.errors import WhoknowsError
from whoknows.models.router.timeline import Timeline


@dataclass(frozen=True)
class Events:
    """Events in order of key, then time. A reading is a binary search.

    Methods take keys, and the ticks before which to look.
    """

    codes: np.ndarray  # key × span + tick, sorted, after one at place 0 that belongs to no key
    span: int

    @classmethod
    def of(
        cls, timeline: Timeline, keys: np.ndarray, ticks: np.ndarray
    ) -> tuple["Events", np.ndarray]:
        """The index, and the order in which it holds the events."""
        span = len(timeline.times) + 1
        if int(keys.max(initial=0)) * span >= 2**62:
            raise WhoknowsError("The history is too long to route from. Use its later years only.")
        codes = keys.astype(np.int64) * span + ticks
        order = np.argsort(codes)
        return cls(np.append(-(2**62), codes[order]), span), order

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        """One index from several whose keys follow one another."""
        codes = np.concatenate([parts[0].codes, *(part.codes[1:] for part in parts[1:])])
        return cls(codes, parts[0].span)

    def last(self, keys: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The place and tick of each key's last event. The tick is negative if there is none."""
        bases = keys.astype(np.int64) * self.span
        places = np.searchsorted(self.codes, bases + before) - 1
        return places, self.codes[places] - bases

    def count(self, keys: np.ndarray, before: np.ndarray) -> np.ndarray:
        return self.last(keys, before)[0] - self.last(keys, 0 * before)[0]

    def latest(
        self, keys: np.ndarray, before: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each key's last `count` events, oldest first: the row in `keys`, and the tick."""
        sizes = np.minimum(self.count(keys, before), count)
        stops = self.last(keys, before)[0] + 1
        rows = np.repeat(np.arange(len(keys)), sizes)
        places = np.arange(len(rows)) + np.repeat(stops - sizes.cumsum(), sizes)
        return rows, self.codes[places] - np.repeat(keys.astype(np.int64) * self.span, sizes)

    def ordinals(self) -> np.ndarray:
        """Each event's number within its key, from 1."""
        keys = self.codes // self.span
        starts = np.flatnonzero(keys[1:] != keys[:-1]).astype(np.int32)
        places = np.arange(1, len(keys), dtype=np.int32)
        return places - np.repeat(starts, np.diff(starts, append=len(places)))
