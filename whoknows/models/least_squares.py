"""The least-squares part of graph-fused regression, reduced to XᵀX and XᵀY."""

from dataclasses import dataclass

import numpy as np

from whoknows.models.dense import one_blas_thread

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
        """Both products should be summed in float64: rounding in them is taken for data."""
        gram = np.asarray(gram, float)
        diagonal = np.diag(gram)
        graded = diagonal.max() > GRADED * diagonal[diagonal > 0].min(initial=np.inf)
        with one_blas_thread():
            return cls(gram, *(_graded_spectrum if graded else _spectrum)(gram), cross, ridge)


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
