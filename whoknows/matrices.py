"""Small steps on the rows of sparse matrices."""

import numpy as np
from scipy import sparse


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def batches(sizes: np.ndarray, limit: int) -> list[slice]:
    """Runs of rows whose sizes add up to about `limit`. There is always at least one."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    return [slice(*run) for run in zip([0, *starts], [*starts, len(sizes)], strict=True)]
