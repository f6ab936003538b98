"""Who leads a ranking, and where the right people land in it."""

import numpy as np


def best_ranks(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Per row, the rank of the best-scored relevant column. Both arrays are cases × people.

    Give people who are not candidates a score of -inf. Where none is relevant, it is the last.
    """
    best = scores.max(axis=1, where=relevant, initial=-np.inf)
    return np.array([_rank(*case) for case in zip(scores, best, strict=True)], float)


def ranks_of(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The rank of each wanted score in its row, or NaN where it is -inf."""
    ranks = np.full(len(scores), np.nan)
    for row in np.flatnonzero(wanted > -np.inf):
        ranks[row] = _rank(scores[row], wanted[row])
    return ranks


def _rank(scores: np.ndarray, score: float) -> float:
    """From 1. Ties take the average rank. Counting a row at a time is several times quicker."""
    return (np.count_nonzero(scores > score) + np.count_nonzero(scores >= score) + 1) / 2


def take_best(
    scores: np.ndarray, count: int, strike_out: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the best columns and their scores, which become -inf in `scores` if `strike_out`.

    Ties go to the first column. Where only -inf is left, the column is -1 and the score 0.
    """
    columns = np.full((len(scores), count), -1, np.int32)
    best = np.full((len(scores), count), -np.inf, scores.dtype)
    rows = np.arange(len(scores))
    for place in range(min(count, scores.shape[1])):
        columns[:, place] = leaders = scores.argmax(axis=1)
        best[:, place] = scores[rows, leaders]
        scores[rows, leaders] = -np.inf
    found = best > -np.inf
    if not strike_out:
        scores[np.nonzero(found)[0], columns[found]] = best[found]
    return np.where(found, columns, -1), np.where(found, best, 0).astype(np.float32)
