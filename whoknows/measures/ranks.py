"""Who leads a ranking, and where the right people land in it."""

import numpy as np


def best_ranks(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Per row, the rank from 1 of the best-scored relevant column. Ties take the average rank.

    Both arrays are cases × people. Give people who are not candidates a score of -inf.
    """
    best = scores.max(axis=1, where=relevant, initial=-np.inf, keepdims=True)
    above = np.count_nonzero(scores > best, axis=1)
    tied = np.count_nonzero(scores == best, axis=1)
    return above + (tied + 1) / 2


def take_best(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the best columns and their scores, which are struck out of `scores`.

    Ties go to the first column. Where only -inf is left, the column is -1 and the score 0.
    """
    columns = np.full((len(scores), count), -1, np.int32)
    best = np.zeros((len(scores), count), np.float32)
    rows = np.arange(len(scores))
    for place in range(min(count, scores.shape[1])):
        leaders = scores.argmax(axis=1)
        found = scores[rows, leaders] > -np.inf
        columns[found, place], best[found, place] = leaders[found], scores[rows, leaders][found]
        scores[rows, leaders] = -np.inf
    return columns, best
