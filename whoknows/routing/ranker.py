"""From a shortlist's signals to each person's chance of answering."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whoknows.routing.signals import Signals

NOBODY = -1e4  # the merit of the padding in a shortlist


@dataclass(frozen=True)
class Ranker:
    """A linear model, trees that correct it, and a calibration that keeps their order."""

    names: list[str]  # the signals that it reads
    weights: np.ndarray
    trees: str | None = None  # in LightGBM's text format
    calibration: tuple[float, ...] = ()  # a weight for each of `calibration_terms`

    def chances(self, signals: Signals) -> np.ndarray:
        """Questions × places, float32."""
        terms = self.calibration_terms(signals)
        odds = sum(weight * term for weight, term in zip(self.calibration, terms, strict=True))
        return (1 / (1 + np.exp(-np.clip(odds, -30, 15)))).astype(np.float32)

    def merits(self, signals: Signals) -> np.ndarray:
        """Questions × places. Within a question, these are log odds up to a constant."""
        signals = signals.only(self.names)
        listed = signals.people >= 0
        merits = np.zeros(listed.shape)
        for column, weight in enumerate(self.weights):
            merits += weight * signals.values[:, column]
        merits[~listed] = NOBODY
        if self.trees:
            rows = tree_rows(signals, merits)[listed]
            merits[listed] += self._booster.predict(rows, raw_score=True, num_threads=1)
        return merits

    def calibration_terms(self, signals: Signals) -> list[np.ndarray]:
        """A person's log share of the shortlist, then what is the same for all on it."""
        shares = log_shares(self.merits(signals))
        about = [name for name in signals.names if name.startswith("question:")]
        return [shares, np.ones_like(shares), *signals.only(about).values.swapaxes(0, 1)]

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)


def log_shares(merits: np.ndarray) -> np.ndarray:
    """The log of the softmax of each row."""
    behind = merits - merits.max(axis=1, keepdims=True)
    return behind - np.log(np.exp(behind).sum(axis=1, keepdims=True))


def tree_rows(signals: Signals, merits: np.ndarray) -> np.ndarray:
    """Questions × places × what the trees read: the signals, and the linear model's verdict."""
    columns = [signals.values.swapaxes(1, 2), log_shares(merits)[..., None]]
    return np.concatenate(columns, axis=2, dtype=np.float32)
