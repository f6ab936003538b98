"""Small steps on the rows of sparse matrices."""

import numpy as np
from scipy import sparse


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def take_rows(matrix: sparse.csr_array, rows: slice | np.ndarray) -> sparse.csr_array:
    """`matrix[rows]`, but the first so many rows share the matrix's memory."""
    if not isinstance(rows, slice) or rows.start or rows.step:
        return matrix[rows]
    starts = matrix.indptr[: len(range(matrix.shape[0])[rows]) + 1]
    cells = matrix.data[: starts[-1]], matrix.indices[: starts[-1]], starts
    return sparse.csr_array(cells, shape=(len(starts) - 1, matrix.shape[1]))


def batches(sizes: np.ndarray, limit: int) -> list[slice]:
    """Runs of rows whose sizes add up to about `limit`. There is always at least one."""
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    return [slice(*run) for run in zip([0, *starts], [*starts, len(sizes)], strict=True)]
