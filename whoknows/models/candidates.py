"""Who may be named for a question, and the best of them. Every ranking goes through this."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whoknows.asof.moments import microseconds, moments_of
from whoknows.history import History, Questions, rows_of
from whoknows.measures.ranks import take_best

_SCORES_AT_ONCE = 2_000_000  # 8 MB: the passes over them stay in the processor's cache


def block_size(people: int) -> int:
    """How many questions to score against everyone at once."""
    return int(np.clip(_SCORES_AT_ONCE // max(1, people), 16, 128))


def arrived_by(history: History, moments: np.ndarray) -> np.ndarray:
    """How many people had answered before each moment, which is in microseconds."""
    answered = np.searchsorted(microseconds(history.answers["created"]), moments)
    return np.maximum.accumulate(np.append(-1, history.answers["person"].to_numpy()))[answered] + 1


@dataclass(frozen=True)
class Candidates:
    """People are rows of a history's `people`, which are in order of first answer."""

    askers: np.ndarray  # per question, a person, or -1; nobody is named for their own question
    arrived: np.ndarray | None = None  # per question, how many people had answered by its moment
    allowed: np.ndarray | None = None  # a mask: per person, or questions × people

    @classmethod
    def as_of(cls, history: History, questions: Questions) -> Self:
        """All who had answered before each question's `known_at`, but its asker."""
        askers = rows_of(questions.table["asker_id"], history.people)
        return cls(askers, arrived_by(history, moments_of(questions)))

    def __getitem__(self, rows: slice | np.ndarray) -> "Candidates":
        """The candidates of some of the questions."""
        arrived, allowed = self.arrived, self.allowed
        return Candidates(
            self.askers[rows],
            None if arrived is None else arrived[rows],
            allowed[rows] if allowed is not None and allowed.ndim == 2 else allowed,
        )

    def include(self, questions: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Whether each person is a candidate for the question beside them. Arrays broadcast."""
        included = (people >= 0) & (people != self.askers[questions])
        if self.arrived is not None:
            included &= people < self.arrived[questions]
        if self.allowed is not None:
            included &= self.allowed[(questions, people)[-self.allowed.ndim :]]
        return included

    def mask(self, scores: np.ndarray, lowest: float = -np.inf) -> np.ndarray:
        """Questions × people, changed in place: whoever is no candidate gets the `lowest`."""
        if self.allowed is not None:
            np.copyto(scores, lowest, where=~self.allowed)
        if self.arrived is not None:
            for row, count in zip(scores, self.arrived.tolist(), strict=True):
                row[count:] = lowest
        asked = np.flatnonzero(self.askers >= 0)
        scores[asked, self.askers[asked]] = lowest
        return scores

    def best(self, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Questions × count: the best candidates, padded with -1, and their scores.

        Ties go to whoever answered first. `scores` is used up.
        """
        return take_best(self.mask(scores), count)
