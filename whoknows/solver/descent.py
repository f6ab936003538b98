"""Two ways down the objective. Each yields where it stands after every gradient."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from whoknows.solver.dense import add_multiple
from whoknows.solver.objective import Objective, Point
from whoknows.solver.preconditioner import Preconditioner

MEMORY = 4  # correction pairs that L-BFGS keeps; each is two arrays the size of B
RESCALE_FROM = 10  # steps; until then the preconditioner's own scale is the better guess
PATIENCE = 25  # steps without a lower value or gap, after which only rounding is left
MOST_BACKTRACKS = 30


class CorrectionPair(NamedTuple):
    step: np.ndarray
    change: np.ndarray  # of the gradient
    curvature: float  # ⟨step, change⟩


def accelerated_descent(objective: Objective, point: Point) -> Iterator[Point]:
    """The paper's Algorithm 1. It yields each Wˢ⁺¹, from W⁰ = `point`."""
    anchor = point.expertise.copy()  # Z
    for s in count():
        anchor -= (s + 1) / 2 / lipschitz_bound(objective) * point.gradient
        mixed = (s + 1) / (s + 3) * gradient_step(objective, point) + 2 / (s + 3) * anchor
        yield (point := objective.at(mixed))


def gradient_step(objective: Objective, point: Point) -> np.ndarray:
    """Bˢ from Wˢ. It is never worse."""
    return point.expertise - point.gradient / lipschitz_bound(objective)


def lipschitz_bound(objective: Objective) -> float:
    """L_U = λ₁(XᵀX) + 2λ²·max d / μ."""
    fusion = 2 * objective.stiffness * objective.graph.degrees.max()
    return float(objective.eigenvalues.max() + fusion) or 1.0


def quasi_newton(objective: Objective, point: Point) -> Iterator[Point]:
    """Preconditioned L-BFGS, which only goes down. It ends when rounding hides the way."""
    preconditioner = Preconditioner(objective)
    pairs: deque[CorrectionPair] = deque(maxlen=MEMORY)
    noise = 16 * float(np.finfo(objective.dtype).eps)
    value, gap, last_gain = point.value, np.inf, 0
    for steps in count():
        preconditioner.follow(point.expertise, steps)
        step = _direction(point.gradient, pairs, preconditioner, steps >= RESCALE_FROM)
        reached = yield from _search(objective, point, step, noise)
        if reached is None:
            return
        change = reached.gradient - point.gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            pairs.append(CorrectionPair(step, change, curvature))
        point = reached
        if point.value < value - noise * abs(value):
            value, last_gain = point.value, steps
        elif point.gap < 0.9 * gap:
            gap, last_gain = point.gap, steps
        elif steps - last_gain > PATIENCE:
            return


def _direction(
    gradient: np.ndarray,
    pairs: deque[CorrectionPair],
    preconditioner: Preconditioner,
    rescale: bool,
) -> np.ndarray:
    """The two-loop recursion (Nocedal and Wright, Algorithm 7.4)."""
    direction, shares = -gradient, []
    for pair in reversed(pairs):
        shares.append(float(np.vdot(pair.step, direction)) / pair.curvature)
        add_multiple(direction, -shares[-1], pair.change)
    direction = preconditioner.times(direction)
    if rescale and pairs:
        _, change, curvature = pairs[-1]
        if (square := float(np.vdot(change, preconditioner.times(change)))) > 0:
            direction *= curvature / square
    for pair in pairs:
        share = shares.pop() - float(np.vdot(pair.change, direction)) / pair.curvature
        add_multiple(direction, share, pair.step)
    return direction


def _search(
    objective: Objective, point: Point, step: np.ndarray, noise: float
) -> Generator[Point, None, Point | None]:
    """Shorten `step`, in place, until it leads down, and return where it leads."""
    for _ in range(MOST_BACKTRACKS):
        slope = float(np.vdot(point.gradient, step))
        if not -np.inf < slope < 0:
            break
        trial = objective.at(point.expertise + step)
        end_slope = float(np.vdot(trial.gradient, step))
        rise = trial.value - point.value
        # Near the least, values differ by less than their rounding, but slopes still tell.
        level = rise <= noise * abs(point.value) and end_slope <= -0.8 * slope
        if np.isfinite(rise) and (rise <= 1e-4 * slope or level or end_slope <= 0):
            yield trial
            return trial
        yield point
        step *= min(slope / (slope - end_slope), 0.7) if 0 < end_slope < -9 * slope else 0.1
    return None
