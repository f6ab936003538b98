"""Fading sums that can be read as they stood at any moment."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from whoknows.compiled import kernel


@dataclass(frozen=True)
class Sums:
    """Several series for each key, as they stand after some events. Times are in days.

    `add` gives the sums as they stood after each event. To read them at a moment, find the key's
    last event in an index, and fade its sums over the time since.
    """

    fadings: np.ndarray  # per series, the days in which a value falls to 1/e
    totals: np.ndarray  # keys × series, as of the key's last event
    last: np.ndarray  # per key, the time of that event

    @classmethod
    def empty(cls, fadings: np.ndarray) -> Self:
        return cls(fadings, np.zeros((0, len(fadings))), np.zeros(0))

    def add(
        self, keys: np.ndarray, days: np.ndarray, values: np.ndarray
    ) -> tuple["Sums", np.ndarray]:
        """The sums after more events, in order of time, and events × series: those after each."""
        more = max(0, int(keys.max(initial=-1)) + 1 - len(self.last))
        totals, last = np.pad(self.totals, ((0, more), (0, 0))), np.pad(self.last, (0, more))
        values = values.astype(np.float32, copy=False)
        totals, last, running = _accumulate(totals, last, self.fadings, keys, days, values)
        return Sums(self.fadings, totals, last), running


@kernel
def _accumulate(
    totals: np.ndarray,
    last: np.ndarray,
    fadings: np.ndarray,
    keys: np.ndarray,
    days: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    totals, last, running = totals.copy(), last.copy(), np.empty(values.shape, np.float32)
    for event, key in enumerate(keys):
        gap, left = max(days[event] - last[key], 0.0), 1.0
        for series, fading in enumerate(fadings):
            if series == 0 or fading != fadings[series - 1]:
                left = math.exp(-gap / fading)
            totals[key, series] = totals[key, series] * left + values[event, series]
            running[event, series] = totals[key, series]
        last[key] = days[event]
    return totals, last, running
