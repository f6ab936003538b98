"""Graph-fused regression (Xie et al., SDM 2016, Eq. 3.9)."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from whoknows.solver import arguments
from whoknows.solver.descent import accelerated_descent, gradient_step, quasi_newton
from whoknows.solver.fusion import TiledGraph, prepare
from whoknows.solver.least_squares import Problem, products
from whoknows.solver.objective import Objective, Point, Precision
from whoknows.work import one_blas_thread, progress

log = logging.getLogger(__name__)

Method = Literal["fast", "paper"]

MAX_STEPS = 2000
NEAR = 10  # tolerances; after a longer fall the gap is seldom small, and not worth its cost
FLOAT32_TOLERANCE = 1e-6  # the finest that float32 can certify
FLOAT32_CONDITION = 1e7
FLOAT32_ROUNDING = 1e-3  # of the objective; a worst case, far above the usual error
FLOAT32_RANGE = 1e9  # products of four such magnitudes neither overflow nor vanish


@dataclass(frozen=True)
class Solution:
    expertise: np.ndarray  # skills × workers
    converged: bool  # whether `gap` came within the tolerance
    steps: int  # gradients, not counting the one at the start
    objective: float  # Eq. 3.9, without the constant ½‖Y‖²
    gap: float  # `objective` is at most this far above the least


def fused_regression(
    X: Any,
    Y: Any,
    G: Any,
    penalty: float = 0.01,
    smoothing: float = 1e-4,
    *,
    tolerance: float = 1e-4,
    max_steps: int = MAX_STEPS,
    start: np.ndarray | None = None,
    method: Method = "fast",
) -> Solution:
    """Minimise ½‖Y − XB‖² + λ·Σ |g|·‖β_i − sgn(g)·β_j‖₁, the last smoothed by μ, over B.

    X is jobs × skills and Y is jobs × workers, each dense or sparse. G is workers × workers,
    symmetric with an empty diagonal, and each pair counts once. `penalty` is λ and `smoothing`
    is μ. `tolerance` is relative to the objective without ½‖Y‖². `start` is a first B, skills ×
    workers. `method="paper"` runs the paper's Algorithm 1.
    """
    arguments.check_options(penalty, smoothing, tolerance, max_steps, method)
    X, Y, G = arguments.matrix("X", X), arguments.matrix("Y", Y), arguments.matrix("G", G)
    arguments.check_shapes(X.shape, Y.shape, G.shape)
    if start is not None:
        start = arguments.first_expertise(start, (X.shape[1], Y.shape[1]))
    graph = prepare(arguments.symmetric_graph(G))
    gram, cross = products(X, Y)
    arguments.check_finite("X", gram)
    arguments.check_finite("Y", cross)
    problem = Problem.of(gram, cross)
    solution = solve(
        problem, graph, penalty, smoothing, start, tolerance, max_steps=max_steps, method=method
    )
    if not solution.converged:
        advice = "Raise max_steps, smoothing" if solution.steps == max_steps else "Raise smoothing"
        log.warning("No convergence after %d steps. %s or tolerance.", solution.steps, advice)
    return solution


def solve(
    problem: Problem,
    graph: TiledGraph,
    penalty: float,
    smoothing: float = 1e-4,
    start: np.ndarray | None = None,
    tolerance: float = 1e-4,
    *,
    max_steps: int = MAX_STEPS,
    method: Method = "fast",
) -> Solution:
    """`fused_regression` without its checks, for many solves on one X or one graph."""
    penalty, smoothing = float(penalty), float(smoothing)
    expertise = None if start is None else start.T
    steps = 0
    with one_blas_thread(), progress(None, "Fusing", unit=" steps") as bar:
        for dtype in _precisions(problem, graph, penalty, smoothing, tolerance):
            objective = Objective(problem, graph, penalty, smoothing, dtype)
            last = 0.0
            for taken, point in enumerate(_descend(objective, expertise, method)):
                steps += bool(taken)
                bar.update(bool(taken))
                if dtype is np.float32 and point.rounding > FLOAT32_ROUNDING * -point.value:
                    break  # a rounded XᵀX can be indefinite, and then there is no least
                near = not taken or last - point.value <= NEAR * tolerance * -point.value
                if (near and point.value and point.within(tolerance)) or steps >= max_steps:
                    return _solution(objective, point, steps, tolerance, method)
                last = point.value
            expertise = point.expertise
        return _solution(objective, point, steps, tolerance, method)


def _descend(objective: Objective, start: np.ndarray | None, method: Method) -> Iterator[Point]:
    point = objective.origin() if start is None else objective.at(start)
    if not point.value <= 0:
        point = objective.origin()  # better than that start
    yield point
    path = (accelerated_descent if method == "paper" else quasi_newton)(objective, point)
    del point  # or its two arrays would live as long as the descent
    yield from path


def _solution(
    objective: Objective, point: Point, steps: int, tolerance: float, method: Method
) -> Solution:
    converged, gap = point.within(tolerance), point.gap
    if method == "paper":
        point = objective.at(gradient_step(objective, point))
    return Solution(point.expertise.T.astype(float), converged, steps, point.value, gap)


def _precisions(
    problem: Problem, graph: TiledGraph, penalty: float, smoothing: float, tolerance: float
) -> list[Precision]:
    """float32 first where it is likely to do, as it is twice as fast; float64 finishes the job."""
    values = problem.eigenvalues + problem.ridge
    least, most = values[values > 0].min(initial=np.inf), values.max()
    fusion = penalty**2 / smoothing * graph.degrees
    magnitudes = [most, max(problem.cross.max(), -problem.cross.min())]
    if fusion.any():
        magnitudes += [fusion.max(), graph.degrees.max()]
    fits = (
        tolerance >= FLOAT32_TOLERANCE
        and most + fusion.max() < FLOAT32_CONDITION * (least + fusion.min())
        and all(1 / FLOAT32_RANGE < size < FLOAT32_RANGE for size in magnitudes)
        and (not penalty or 1 / FLOAT32_RANGE < smoothing / penalty < FLOAT32_RANGE)
    )
    return [np.float32, np.float64] if fits else [np.float64]
