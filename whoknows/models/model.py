"""The interface that every model has."""

from datetime import timedelta
from typing import Protocol, Self

import numpy as np

from whoknows.history import History, Questions
from whoknows.settings import Settings

HORIZON = timedelta(days=14)  # a chance is that of answering within so long


class Model(Protocol):
    """A frozen dataclass of arrays, frames and plain values, so that storage can keep it.

    A class whose scores are chances says so with `GIVES_CHANCES = True`, and replay then measures
    their calibration.
    """

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        """Learn from a history. Whatever is tuned is tuned on a part of that history."""
        ...

    def observe(self, history: History) -> Self:
        """This model brought up to a newer state of the history, without a refit.

        Counts, activity and word profiles follow; fitted weights stay. The vocabulary and skills
        are those of the fit, but posts may have come and gone, so people are matched by id.
        """
        ...

    def score(self, questions: Questions) -> np.ndarray:
        """Questions × the people of the last history seen; finite, and higher is better.

        Scores compare across questions as well as people. A row depends on its own question
        alone, and on nothing observed at or after its `known_at`. Callers score in blocks.
        """
        ...
