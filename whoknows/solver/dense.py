"""Dense algebra on all cores, with the same bits on any number of them.

BLAS would split its sums by the number of threads, and its idle threads would spin against the
fusion kernel's. So it gets one thread, and rows are shared out in blocks of a fixed size.
"""

from collections.abc import Callable

import numpy as np

from whoknows.work import Output, blocks, in_threads

BLOCK_NUMBERS = 2**17  # half a megabyte of float32, which stays in cache between operations


def by_rows(function: Callable[[slice], Output], shape: tuple[int, ...]) -> list[Output]:
    return in_threads(function, _row_blocks(shape))


def add_multiple(total: np.ndarray, factor: float, addend: np.ndarray) -> None:
    """`total += factor * addend`, without a temporary that overflows the cache."""
    for rows in _row_blocks(total.shape):
        total[rows] += factor * addend[rows]


def _row_blocks(shape: tuple[int, ...]) -> list[slice]:
    rows, columns = shape
    return blocks(rows, max(1, BLOCK_NUMBERS // columns))
