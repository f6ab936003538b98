"""Graph-fused regression (Xie et al., SDM 2016, Eq. 3.9)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from whoknows.models.fusion import TiledGraph, fuse, prepare

Method = Literal["fast", "paper"]


@dataclass(frozen=True)
class Problem:
    """The least-squares part. `dataclasses.replace` changes `cross` or `ridge` at no cost."""

    eigenvalues: np.ndarray  # of XᵀX
    eigenvectors: np.ndarray
    cross: np.ndarray  # XᵀY, skills × workers
    ridge: float = 0.0  # adds ridge/2·‖B‖²

    @classmethod
    def of(cls, gram: np.ndarray, cross: np.ndarray, ridge: float = 0.0) -> "Problem":
        values, vectors = np.linalg.eigh(np.asarray(gram, float))
        return cls(np.maximum(values, 0), vectors, cross, ridge)


@dataclass(frozen=True)
class Solution:
    expertise: np.ndarray  # skills × workers
    converged: bool
    steps: int
    objective: float  # Eq. 3.9 without the constant ½‖Y‖²


def fused_regression(
    X: Any, Y: Any, G: Any, penalty: float = 0.01, smoothing: float = 1e-4, **options: Any
) -> Solution:
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    return solve(Problem.of(X.T @ X, (Y.T @ X).T), prepare(G), penalty, smoothing, **options)


def solve(
    problem: Problem,
    graph: TiledGraph,
    penalty: float,
    smoothing: float = 1e-4,
    start: np.ndarray | None = None,
    tolerance: float = 1e-4,
    *,
    max_steps: int = 300,
    method: Method = "fast",
) -> Solution:
    basis = problem.eigenvectors.astype(np.float32)
    values = problem.eigenvalues + problem.ridge
    values = np.maximum(values, 1e-9 * values.max()).astype(np.float32)
    cross = problem.cross.T.astype(np.float32) @ basis
    scale = (1 / (values + penalty**2 / smoothing * graph.degrees[:, None])).astype(np.float32)

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, pull = fuse(graph, point @ basis.T, penalty, smoothing)
        value += float((point * (point * values / 2 - cross)).sum(dtype=float))
        return value, pull @ basis + point * values - cross

    point = cross * scale if start is None else start.T.astype(np.float32) @ basis
    value, gradient = evaluate(point)
    pairs: list[Any] = []
    steps = 1
    while not (done := (gradient**2 / values).sum() / 2 <= -tolerance * value):
        if steps >= max_steps:
            break
        direction, shares = -gradient, []
        for move, change, curvature in reversed(pairs):
            shares.append(np.vdot(move, direction) / curvature)
            direction -= shares[-1] * change
        direction *= scale
        for move, change, curvature in pairs:
            direction += (shares.pop() - np.vdot(change, direction) / curvature) * move
        for _ in range(20):
            new_value, new_gradient = evaluate(point + direction)
            steps += 1
            if new_value <= value + 1e-6 * abs(value):
                break
            direction /= 3
        change = new_gradient - gradient
        if (curvature := np.vdot(direction, change)) > 0:
            pairs = [*pairs[-4:], (direction, change, curvature)]
        point, value, gradient = point + direction, new_value, new_gradient
    return Solution((basis @ point.T).astype(float), bool(done), steps, value)
