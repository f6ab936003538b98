"""The objective of Eq. 3.9 at a point: its value, its gradient and how far it is from the least."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whoknows.solver.dense import by_rows
from whoknows.solver.fusion import TiledGraph, fuse
from whoknows.solver.least_squares import Problem

Precision = type[np.floating]

LACKING_SHARE = 1e-3  # of the mean eigenvalue: the curvature assumed in a direction that X lacks


@dataclass(frozen=True)
class Point:
    objective: "Objective"
    expertise: np.ndarray  # workers × skills
    size: float  # ‖expertise‖
    value: float  # without the constant ½‖Y‖², so 0 at zero expertise and negative at the least
    gradient: np.ndarray

    @cached_property
    def gap(self) -> float:
        """The value is at most this far above the least.

        It is the duality gap at A* of Eq. 3.11, which comes to ½·∇ᵀ(XᵀX)⁻¹∇. Where X lacks a
        direction that is infinite. There it counts all that a move as long as the expertise
        itself could gain, which convexity bounds by ‖∇‖·‖B‖.
        """

        def slopes(rows: slice) -> np.ndarray:
            whitened = self.gradient[rows] @ self.objective.whiten
            return np.einsum("ij,ij->j", whitened, whitened)

        squared = np.sum(by_rows(slopes, self.gradient.shape), axis=0, dtype=float)
        lacking = self.objective.lacking
        return float(squared[~lacking].sum() / 2 + math.sqrt(squared[lacking].sum()) * self.size)

    @property
    def rounding(self) -> float:
        """The most that rounding XᵀX can have moved the value."""
        largest = float(self.objective.eigenvalues.max())
        return float(np.finfo(self.expertise.dtype).eps) * largest * self.size * self.size

    def within(self, tolerance: float) -> bool:
        return self.gap <= -tolerance * self.value < np.inf


class Objective:
    """One problem on one graph, in float32 or float64."""

    def __init__(
        self,
        problem: Problem,
        graph: TiledGraph,
        penalty: float,
        smoothing: float,
        dtype: Precision,
    ) -> None:
        self.graph, self.penalty, self.smoothing, self.dtype = graph, penalty, smoothing, dtype
        self.stiffness = penalty**2 / smoothing
        self.limit = smoothing / penalty if penalty else np.inf  # where a difference is clipped
        self.eigenvalues = problem.eigenvalues + problem.ridge
        self.eigenvectors = problem.eigenvectors
        self.lacking = self.eigenvalues == 0
        assumed = LACKING_SHARE * (self.eigenvalues.mean() or 1)
        self.curvatures = np.where(self.lacking, assumed, self.eigenvalues)
        self.gram = (problem.gram + problem.ridge * np.eye(len(problem.gram))).astype(dtype)
        cross = problem.cross.T
        if self.lacking.any():
            # What XᵀY holds in these directions is rounding, and would have no least.
            null = self.eigenvectors[:, self.lacking]
            cross = cross - cross @ null @ null.T
        self.cross = np.ascontiguousarray(cross, dtype)
        roots = np.sqrt(np.where(self.lacking, 1, self.eigenvalues))
        self.whiten = (self.eigenvectors / roots).astype(dtype)

    def origin(self) -> Point:
        return Point(self, np.zeros_like(self.cross), 0.0, 0.0, -self.cross)

    def at(self, expertise: np.ndarray) -> Point:
        expertise = np.ascontiguousarray(expertise, self.dtype)
        fusion, gradient = fuse(self.graph, expertise, self.penalty, self.smoothing)

        def add_squares(rows: slice) -> tuple[float, float]:
            own, cross = expertise[rows], self.cross[rows]
            residual = own @ self.gram
            residual -= cross
            gradient[rows] += residual
            residual -= cross
            return np.einsum("ij,ij->i", own, residual).sum(dtype=float) / 2, np.vdot(own, own)

        value, square = np.sum(by_rows(add_squares, expertise.shape), axis=0, dtype=float).tolist()
        return Point(self, expertise, math.sqrt(square), fusion + value, gradient)
