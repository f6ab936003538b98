"""From a shortlist's features to each person's chance of answering."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whoknows.models.router.features.table import Features

NOBODY = np.float32(-1e4)  # the score of the padding in a shortlist
_LOG_ODDS = -30, 15  # beyond these, float32 would round a chance to 0 or 1


class Pass(NamedTuple):
    scores: np.ndarray  # questions × places: within a question, log odds up to a constant
    hidden: np.ndarray  # questions × units × places


@dataclass(frozen=True)
class Network:
    """A linear model, plus one small hidden layer that lets features and context interact."""

    inputs: np.ndarray  # (1 + units) × features; the first row is the linear model
    context: np.ndarray  # units × the fields of `Context`
    biases: np.ndarray  # per unit
    outputs: np.ndarray  # per unit

    def forward(self, features: Features) -> Pass:
        """Each question has products of its own, so its scores do not depend on the batch."""
        sums = self.inputs @ features.values
        hidden = sums[:, 1:]
        hidden += self.context @ features.context[..., None] + self.biases[:, None]
        np.maximum(hidden, 0, out=hidden)
        scores = sums[:, 0] + self.outputs @ hidden
        return Pass(np.where(features.people >= 0, scores, NOBODY), hidden)


@dataclass(frozen=True)
class Ranker:
    """A network that orders a shortlist, and a logistic calibration that keeps its order."""

    network: Network
    slope: float  # of the log odds, in a person's log share of the shortlist
    intercept: float
    weights: np.ndarray  # one per field of `Context`

    def chances(self, features: Features) -> np.ndarray:
        """Questions × places, float32."""
        level = (features.context * self.weights).sum(axis=1, keepdims=True) + self.intercept
        log_odds = self.slope * log_shares(self.network.forward(features).scores) + level
        return (1 / (1 + np.exp(-log_odds.clip(*_LOG_ODDS)))).astype(np.float32)


def log_shares(scores: np.ndarray) -> np.ndarray:
    """The log of the softmax of each row."""
    behind = scores - scores.max(axis=1, keepdims=True)
    return behind - np.log(np.exp(behind).sum(axis=1, keepdims=True))
