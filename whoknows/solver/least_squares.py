"""The least-squares part of graph-fused regression, reduced to XᵀX and XᵀY."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from whoknows.work import blocks, in_threads, one_blas_thread

Matrix: TypeAlias = np.ndarray | sparse.csr_array

JOBS_PER_BLOCK = 2**13
WORKERS_PER_BLOCK = 2**8
GRADED = 1e6  # past this spread of XᵀX's diagonal, `eigh` loses the small eigenvalues


@dataclass(frozen=True)
class Problem:
    """½‖Y − XB‖² + ridge/2·‖B‖². `dataclasses.replace` changes `cross` or `ridge` at no cost."""

    gram: np.ndarray  # XᵀX
    eigenvalues: np.ndarray  # exactly 0 in the directions that X lacks
    eigenvectors: np.ndarray
    cross: np.ndarray  # XᵀY, skills × workers
    ridge: float = 0.0

    @classmethod
    def of(cls, gram: np.ndarray, cross: np.ndarray, ridge: float = 0.0) -> "Problem":
        """From `products`, or others summed in float64: rounding in them is taken for data."""
        gram = np.asarray(gram, float)
        diagonal = np.diag(gram)
        graded = diagonal.max() > GRADED * diagonal[diagonal > 0].min(initial=np.inf)
        with one_blas_thread():
            return cls(gram, *(_graded_spectrum if graded else _spectrum)(gram), cross, ridge)


def products(X: Any, Y: Matrix, centre: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """XᵀX and XᵀY in float64, with no whole copy of X or Y. X is only read by slices of rows.

    `centre` is taken from X's rows first. Taken from the products, it could leave XᵀX indefinite.
    """

    def of_jobs(jobs: slice) -> tuple[np.ndarray, slice | np.ndarray, np.ndarray]:
        block, responses = X[jobs], Y[jobs]
        dense = block if isinstance(block, np.ndarray) else block.toarray()
        skills = np.asarray(dense, float) if centre is None else dense - centre
        with np.errstate(all="ignore"):  # the caller reports what is not finite, by name
            return skills.T @ skills, *_responses_times(responses, skills)

    gram, cross = np.zeros((X.shape[1], X.shape[1])), np.zeros((Y.shape[1], X.shape[1]))
    parts = blocks(X.shape[0], min(JOBS_PER_BLOCK, (X.shape[0] + 1) // 2))
    with one_blas_thread():
        for pair in blocks(len(parts), 2):
            for part_gram, workers, part_cross in in_threads(of_jobs, parts[pair]):
                gram += part_gram
                cross[workers] += part_cross
    return gram, cross.T


def _responses_times(
    responses: Matrix, skills: np.ndarray
) -> tuple[slice | np.ndarray, np.ndarray]:
    """Some workers, and their rows of YᵀX. The rows of all others are 0."""
    if isinstance(responses, np.ndarray):
        columns = (responses[:, some] for some in blocks(responses.shape[1], WORKERS_PER_BLOCK))
        return slice(None), np.vstack([np.asarray(part, float).T @ skills for part in columns])
    by_worker = responses.T.tocsr()
    workers = np.flatnonzero(np.diff(by_worker.indptr))
    return workers, by_worker[workers] @ skills


def _spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram)
    rounding = (len(gram) + 100) * np.finfo(float).eps * values.max()
    return np.where(values > rounding, values, 0), vectors


def _graded_spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the rank with columns of one length, then the spectrum by Jacobi rotations.

    These keep each value's relative accuracy (Drmač and Veselić, SIMAX 2008).
    """
    from scipy.linalg.lapack import dgejsv

    lengths = np.sqrt(np.diag(gram))
    divisors = np.where(lengths > 0, lengths, 1)
    values, vectors = _spectrum(gram / np.outer(divisors, divisors))
    root = (lengths[:, None] * vectors * np.sqrt(values))[:, values > 0]
    singular, vectors, _, scale, _, _ = dgejsv(root, joba=2, jobu=1, jobv=3, jobp=1)
    return np.pad((singular * scale[0] / scale[1]) ** 2, (0, len(gram) - len(singular))), vectors
