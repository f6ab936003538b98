"""The paper's formulas on SciPy's sparse products: the baseline for speed, and a tests' oracle.

Expertise is workers × skills, the transpose of the paper's B, which is SciPy's faster way round.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse


def incidence(graph: sparse.sparray, penalty: float, dtype: type = float) -> sparse.csr_array:
    """Hᵀ, edges × workers: an edge (i, j) of weight g gives λ·(|g|·β_i − g·β_j)."""
    edges = sparse.triu(graph, 1, format="coo")
    entries = penalty * np.column_stack([np.abs(edges.data), -edges.data]).astype(dtype)
    starts = np.arange(0, 2 * edges.nnz + 1, 2, dtype=np.int32)
    rows = entries.ravel(), np.column_stack(edges.coords).ravel(), starts
    return sparse.csr_array(rows, shape=(edges.nnz, graph.shape[0]))


def fusion_gradient(edges: sparse.csr_array, expertise: np.ndarray, smoothing: float) -> np.ndarray:
    """Eq. 3.11."""
    dual = edges @ (expertise / smoothing)
    return edges.T @ np.clip(dual, -1, 1, out=dual)


def fusion_value(edges: sparse.csr_array, expertise: np.ndarray, smoothing: float) -> float:
    """Eq. 3.8."""
    differences = edges @ expertise
    dual = np.clip(differences / smoothing, -1, 1)
    return float((dual * differences - smoothing / 2 * dual**2).sum())


def algorithm_1(
    X: np.ndarray,
    Y: np.ndarray | sparse.sparray,
    G: sparse.sparray,
    penalty: float,
    smoothing: float,
    dtype: type = float,
) -> Iterator[np.ndarray]:
    """B⁰, B¹, ..."""
    gram, cross = (X.T @ X).astype(dtype), (Y.T @ X).astype(dtype)
    edges = incidence(G, penalty, dtype)
    degree = G.power(2).sum(axis=0).max()
    bound = float(np.linalg.eigvalsh(gram)[-1] + 2 * penalty**2 * degree / smoothing)
    mixed = anchor = np.zeros_like(cross)
    for s in count():
        gradient = mixed @ gram - cross + fusion_gradient(edges, mixed, smoothing)
        expertise = mixed - gradient / bound
        anchor = anchor - (s + 1) / 2 * gradient / bound
        mixed = (s + 1) / (s + 3) * expertise + 2 / (s + 3) * anchor
        yield expertise
