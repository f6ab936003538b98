"""Ways for many workers to move together, which a preconditioner of single workers misses.

Moving one worker strains all their edges, so each takes short steps. Moving a whole group may
strain hardly any, and then those short steps are what keeps the solver from converging.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whoknows.solver.fusion import SAMPLED_EDGES, curvature_shares, laplacian_times
from whoknows.solver.objective import Objective

CANDIDATES = 64
SWEEPS = 12
DAMPING = 0.8  # without it, the Laplacian's highest modes would outlast the sweeps too
LOW = 0.3  # a mode counts when the graph resists it by less than this share of its degree


class Modes(NamedTuple):
    vectors: np.ndarray  # workers × modes, orthonormal
    step: Callable[[np.ndarray], np.ndarray]  # along each mode, from the gradient along it


def low_modes(objective: Objective) -> Modes:
    """The lowest eigenvectors of the graph's signed Laplacian, found by subspace iteration."""
    graph = objective.graph
    roots = np.sqrt(graph.degrees)[:, None]
    inverse = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)

    def laplacian(columns: np.ndarray) -> np.ndarray:
        return laplacian_times(graph, columns.astype(objective.dtype))

    # A fixed start: it changes the path to the answer, not the answer, so it needs no setting.
    columns = np.random.default_rng(0).standard_normal((graph.workers, CANDIDATES)) * (roots > 0)
    for _ in range(SWEEPS):
        columns -= DAMPING * inverse * laplacian(inverse * columns)
    sizes, turn = np.linalg.eigh(columns.T @ columns)
    kept = sizes > 1e-10 * sizes.max()
    columns = inverse * (columns @ (turn[:, kept] / np.sqrt(sizes[kept])))
    shares, turn = np.linalg.eigh(columns.T @ laplacian(columns))
    vectors = np.linalg.qr(columns @ turn[:, shares < LOW])[0]
    strains, turn = np.linalg.eigh(vectors.T @ laplacian(vectors))
    vectors = vectors @ turn

    def inverse_curvature(loads: np.ndarray) -> np.ndarray:
        return 1 / (objective.curvatures + objective.stiffness * np.maximum(loads, 0)[:, None])

    # Only what the steps of single workers leave undone.
    gains = inverse_curvature(strains) - inverse_curvature(graph.degrees @ vectors**2)
    basis, gains = objective.eigenvectors, np.maximum(gains, 0)
    return Modes(vectors.astype(objective.dtype), lambda along: (along @ basis * gains) @ basis.T)


def leading_mode(objective: Objective, expertise: np.ndarray) -> Modes:
    """The expertise's own strongest pattern over workers.

    The edges that disagree with it tend to be clipped, so the penalty may resist it little.
    """
    graph = objective.graph
    vector = expertise @ np.sign(expertise[np.abs(expertise).sum(axis=1).argmax()])
    for _ in range(3):
        vector = _unit(expertise @ _unit(_unit(vector) @ expertise))
    workers = np.arange(graph.workers)
    one_each = workers, workers % SAMPLED_EDGES
    others, weights = graph.sampled_neighbours[one_each], graph.sampled_weights[one_each]
    loads = graph.degrees / 2 * (vector - np.sign(weights) * vector[others]) ** 2
    shares = curvature_shares(
        others[:, None], weights[:, None], expertise, expertise, objective.limit
    )
    basis = objective.eigenvectors
    hessian = basis * objective.curvatures @ basis.T + np.diag(objective.stiffness * loads @ shares)
    return Modes(vector[:, None], lambda along: np.linalg.solve(hessian, along.T).T)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
