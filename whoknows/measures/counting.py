"""The compiled loop behind AUC. Importing this module imports numba."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def count_below(own: np.ndarray, starts: np.ndarray, scores: np.ndarray, width: int) -> np.ndarray:
    """Per row, pairs of an own value and a score: 2 for each score below, and 1 for each tie.

    Most people have a few answers, so comparing every pair is quicker than sorting.
    """
    counts = np.zeros(len(scores), np.int64)
    for row in range(len(scores)):
        others = scores[row, :width]
        for value in own[starts[row] : starts[row + 1]]:
            count = np.int32(0)
            for place in range(width):
                below, level = (
                    np.int32(others[place] < value),
                    np.int32(others[place] <= value),
                )
                count = np.int32(count + below + level)
            counts[row] += count
    return counts
