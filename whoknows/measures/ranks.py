"""Where the right people land in a ranking."""

import numpy as np


def best_ranks(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Per row, the rank from 1 of the best-scored relevant column. Ties take the average rank.

    Both arrays are cases × people. Give people who are not candidates a score of -inf.
    """
    best = scores.max(axis=1, where=relevant, initial=-np.inf, keepdims=True)
    above = np.count_nonzero(scores > best, axis=1)
    tied = np.count_nonzero(scores == best, axis=1)
    return above + (tied + 1) / 2
