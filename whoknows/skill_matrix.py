"""Questions' skills, the paper's X, held in one byte each."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

_UNIT = 127  # every skill lies between −1 and 1


@dataclass(frozen=True)
class SkillMatrix:
    """Questions × skills. `matrix[rows]` gives those rows as float32, so read it in blocks.

    The topics come first. Their codes hold the square roots of the shares, which suit one byte
    better than the shares do, whichever of the two is read.
    """

    codes: np.ndarray  # int8
    topics: int
    roots: bool  # whether topics read as the square roots of their shares

    @classmethod
    def none(cls, questions: int) -> Self:
        return cls(np.empty((questions, 0), np.int8), 0, True)

    @staticmethod
    def codes_of(values: np.ndarray) -> np.ndarray:
        return np.rint(values * _UNIT).astype(np.int8)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        values = self.codes[rows].astype(np.float32)
        values *= 1 / _UNIT
        if not self.roots:
            shares = values[..., : self.topics]
            shares **= 2
            # The topics that a question lacks all round the same way, which would skew its total.
            shares /= shares.sum(axis=-1, keepdims=True)
        return values

    def take(self, rows: slice | np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def of_topics(self, roots: bool) -> Self:
        """The topics alone, as their shares or the square roots of those."""
        return replace(self, codes=self.codes[:, : self.topics], roots=roots)
