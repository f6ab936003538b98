"""A cheap likeness of the objective's inverse Hessian."""

from functools import cached_property

import numpy as np

from whoknows.solver.dense import by_rows
from whoknows.solver.fusion import curvature_shares
from whoknows.solver.modes import Modes, leading_mode, low_modes
from whoknows.solver.objective import Objective

MODES_FROM = 16  # steps; most problems are solved before modes would repay their cost
ALIKE = 1.25  # curvatures within this factor of the middle one are taken to equal it
CANCELS = 1e3  # past this factor, rounding would swamp a correction to the middle curvature


class Preconditioner:
    """For each worker, S·(XᵀX + w·I)⁻¹·S, applied in the eigenbasis of XᵀX.

    The penalty's curvature for a worker and a skill is a = λ²/μ·Σ g², less what is clipped. w is
    its mean over skills, and the diagonal S² = (diag XᵀX + w) / (diag XᵀX + a) does the rest. So
    a worker's block of the Hessian is inverted exactly if nothing is clipped or XᵀX is diagonal.

    Most eigenvalues hardly differ once w is added, so only the other directions are turned to.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.middle = float(np.median(objective.curvatures))
        self.diagonal = (objective.eigenvectors**2 @ objective.curvatures).astype(objective.dtype)
        degrees = objective.stiffness * objective.graph.degrees[:, None]
        self.unclipped = degrees.astype(objective.dtype)
        self.shifts = self.unclipped.copy()  # w
        self.scales = np.ones_like(objective.cross)  # S
        self.modes: list[Modes] = []
        self._choose_directions()

    def follow(self, expertise: np.ndarray, steps: int) -> None:
        """Allow for the edges that are clipped at this expertise, reached in so many steps."""
        graph, limit = self.objective.graph, self.objective.limit
        if not self.unclipped.any() or not expertise.any():
            return

        def follow_rows(rows: slice) -> None:
            sample = graph.sampled_neighbours[rows], graph.sampled_weights[rows]
            curvature = curvature_shares(*sample, expertise[rows], expertise, limit)
            curvature *= self.unclipped[rows]
            self.shifts[rows] = curvature.mean(axis=1, keepdims=True)
            curvature += self.diagonal
            np.sqrt((self.diagonal + self.shifts[rows]) / curvature, out=self.scales[rows])

        by_rows(follow_rows, expertise.shape)
        self._choose_directions()
        if steps >= MODES_FROM:
            self.modes = [self._low_modes, leading_mode(self.objective, expertise)]

    def times(self, gradient: np.ndarray) -> np.ndarray:
        step = np.empty_like(gradient)
        moves = [
            (vectors, step_along(vectors.T @ gradient).astype(step.dtype))
            for vectors, step_along in self.modes
        ]

        def solve_rows(rows: slice) -> None:
            scaled, shifts = gradient[rows] * self.scales[rows], self.shifts[rows]
            usual = 0 if self.values.size == len(self.basis) else 1 / (self.middle + shifts)
            turned = scaled @ self.basis * (1 / (self.values + shifts) - usual)
            scaled *= usual
            scaled += turned @ self.basis.T
            np.multiply(scaled, self.scales[rows], out=step[rows])
            for vectors, amounts in moves:
                step[rows] += np.dot(vectors[rows], amounts)

        by_rows(solve_rows, gradient.shape)
        return step

    def _choose_directions(self) -> None:
        objective, least = self.objective, float(self.shifts.min())
        ratios = (objective.curvatures + least) / (self.middle + least)
        apart = (ratios > ALIKE) | (ratios < 1 / ALIKE) | (ratios.max() > CANCELS)
        self.values = objective.curvatures[apart].astype(objective.dtype)
        self.basis = objective.eigenvectors[:, apart].astype(objective.dtype)

    @cached_property
    def _low_modes(self) -> Modes:
        return low_modes(self.objective)
