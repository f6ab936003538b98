"""A cheap likeness of the objective's inverse Hessian."""

import numpy as np

from whoknows.models.dense import by_rows
from whoknows.models.fusion import TiledGraph, firmness, laplacian_times
from whoknows.models.objective import Objective

LACKING_SHARE = 1e-3  # of the mean eigenvalue: the curvature assumed in a direction that X lacks
MODES = 64
SWEEPS = 12
LOOSE = 0.3  # a mode counts when the graph resists it by less than this share of its degree


class Preconditioner:
    """For each worker, S·(XᵀX + w·I)⁻¹·S, applied in the eigenbasis of XᵀX.

    The penalty's curvature for a worker and a skill is a = λ²/μ·Σ g², less what is clipped. w is
    its mean over skills, and the diagonal S² = (diag XᵀX + w) / (diag XᵀX + a) does the rest. So
    a worker's block of the Hessian is inverted exactly if nothing is clipped or XᵀX is diagonal.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        floor = LACKING_SHARE * (objective.eigenvalues.mean() or 1)
        values = np.where(objective.lacking, floor, objective.eigenvalues)
        self.values = values.astype(objective.dtype)
        self.basis = objective.eigenvectors.astype(objective.dtype)
        self.diagonal = self.basis**2 @ self.values
        degrees = objective.stiffness * objective.graph.degrees[:, None]
        self.full_curvature = degrees.astype(objective.dtype)
        self.curvature = self.full_curvature.copy()
        self.scales = np.ones_like(objective.cross)
        self.modes: tuple[np.ndarray, np.ndarray] | None = None

    def follow(self, expertise: np.ndarray) -> None:
        """Allow for the edges that are clipped at this expertise."""
        objective = self.objective
        if not objective.penalty:
            return
        limit = objective.smoothing / objective.penalty

        def follow_rows(rows: slice) -> None:
            curvature = firmness(objective.graph, expertise, rows, limit)
            curvature *= self.full_curvature[rows]
            self.curvature[rows] = mean = curvature.mean(axis=1, keepdims=True)
            curvature += self.diagonal
            np.sqrt((self.diagonal + mean) / curvature, out=self.scales[rows])

        by_rows(follow_rows, expertise.shape)

    def add_modes(self) -> None:
        """Allow for groups of workers who can move together without straining their edges."""
        graph, stiffness = self.objective.graph, self.objective.stiffness
        modes, strains = _loose_modes(graph)
        degrees = np.maximum(graph.degrees @ modes**2, strains)
        true, assumed = (self.values + stiffness * load[:, None] for load in (strains, degrees))
        if len(strains):
            dtype = self.objective.dtype
            self.modes = modes.astype(dtype), (1 / true - 1 / assumed).astype(dtype)

    def times(self, gradient: np.ndarray) -> np.ndarray:
        step = np.empty_like(gradient)

        def solve_rows(rows: slice) -> None:
            turned = (gradient[rows] * self.scales[rows]) @ self.basis
            turned /= self.values + self.curvature[rows]
            np.multiply(turned @ self.basis.T, self.scales[rows], out=step[rows])

        by_rows(solve_rows, gradient.shape)
        if self.modes:
            modes, gains = self.modes
            step += modes @ ((modes.T @ gradient @ self.basis * gains) @ self.basis.T)
        return step

    def square(self, gradient: np.ndarray) -> float:
        """⟨gradient, times(gradient)⟩, at half the cost."""

        def square_rows(rows: slice) -> float:
            turned = (gradient[rows] * self.scales[rows]) @ self.basis
            return float(np.vdot(turned, turned / (self.values + self.curvature[rows])))

        total = sum(by_rows(square_rows, gradient.shape))
        if self.modes:
            modes, gains = self.modes
            total += float(np.vdot((modes.T @ gradient @ self.basis) ** 2, gains))
        return total


def _loose_modes(graph: TiledGraph) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal vectors near the lowest of the signed Laplacian L, and qᵀLq for each."""
    roots = np.sqrt(graph.degrees)[:, None]
    inverse = np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)

    def normalised(columns: np.ndarray) -> np.ndarray:
        return inverse * laplacian_times(graph, inverse * columns)

    # A fixed start, not a random step: it changes the path to the answer and not the answer.
    columns = np.random.default_rng(0).standard_normal((graph.workers, MODES)) * (roots > 0)
    for _ in range(SWEEPS):
        columns -= 0.8 * normalised(columns)
    sizes, turn = np.linalg.eigh(columns.T @ columns)
    kept = sizes > 1e-10 * sizes.max()
    columns = columns @ (turn[:, kept] / np.sqrt(sizes[kept]))
    shares, turn = np.linalg.eigh(columns.T @ normalised(columns))
    modes = np.linalg.qr(inverse * (columns @ turn[:, shares < LOOSE]))[0]
    strains, turn = np.linalg.eigh(modes.T @ laplacian_times(graph, modes))
    return modes @ turn, np.maximum(strains, 0)
