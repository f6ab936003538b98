"""From a shortlist's signals to each person's chance of answering."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whoknows.models.router.signals import Signals

NOBODY = -1e4  # the merit of the padding in a shortlist
FINALISTS = 24  # the trees weigh only the linear model's best, where the order matters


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
        merits = np.zeros(signals.people.shape, np.float32)
        for column, weight in enumerate(self.weights.astype(np.float32)):
            merits += weight * signals.values[:, column]
        merits = np.where(signals.people >= 0, merits.astype(float), NOBODY)
        if self.trees:
            final, rows = finalists(signals, merits)
            if len(rows):
                merits[final] += self._booster.predict(rows, raw_score=True, num_threads=1)
        return merits

    def calibration_terms(self, signals: Signals) -> list[np.ndarray]:
        """A person's log share of the shortlist, a constant, and the signals of the question."""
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


def finalists(signals: Signals, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the best by merit, and what the trees read of each: signals, share and rank."""
    ranks = np.argsort(np.argsort(-merits, axis=1, kind="stable"), axis=1)
    final = (ranks < FINALISTS) & (signals.people >= 0)
    verdicts = np.column_stack([log_shares(merits)[final], ranks[final]])
    return final, np.hstack([signals.values.swapaxes(1, 2)[final], verdicts], dtype=np.float32)
