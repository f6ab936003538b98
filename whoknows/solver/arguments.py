"""Checks on the arguments of `fused_regression`."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.solver.least_squares import Matrix
from whoknows.work import in_threads

METHODS = ("fast", "paper")
MAX_SKILLS = 10_000  # XᵀX is decomposed, in time that grows with the cube
LARGEST = 1e30  # for a setting or a weight; weights are kept in float32
LARGEST_PRODUCT = 1e100
ASYMMETRY = 1e-4  # of a row's length: well above rounding in float32


class BadArgument(WhoknowsError, ValueError):
    """Callers of numerical code expect a `ValueError`."""


def check_options(penalty: Any, smoothing: Any, tolerance: Any, steps: Any, method: Any) -> None:
    ranges = (
        ("penalty", penalty, 0, LARGEST),
        ("smoothing", smoothing, 1 / LARGEST, LARGEST),
        ("tolerance", tolerance, 0, 1),
    )
    for name, value, low, high in ranges:
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise BadArgument(f"{name} is {value!r}. Give a number from {low:g} to {high:g}.")
    if not isinstance(steps, Integral) or int(steps) < 1:
        raise BadArgument(f"max_steps is {steps!r}. Give a whole number, 1 or more.")
    if method not in METHODS:
        raise BadArgument(f"There is no method {method!r}. {did_you_mean(str(method), METHODS)}")


def matrix(name: str, given: Any) -> Matrix:
    try:
        values = given if sparse.issparse(given) else np.asarray(given)
    except ValueError as error:
        raise BadArgument(f"{name} is not a matrix. Give rows of equal length.") from error
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise BadArgument(
            f"{name} has shape {values.shape} and holds {values.dtype}. "
            "Give a two-dimensional array or sparse matrix of real numbers."
        )
    return sparse.csr_array(values) if sparse.issparse(values) else values


def check_shapes(x: tuple[int, ...], y: tuple[int, ...], g: tuple[int, ...]) -> None:
    if 0 in (*x, *y):
        raise BadArgument(f"X is {x} and Y is {y}. Give at least one job, skill and worker.")
    if x[0] != y[0]:
        raise BadArgument(f"X has {x[0]} rows and Y has {y[0]}. Give each one row per job.")
    if g != (y[1], y[1]):
        raise BadArgument(f"G is {g} and Y has {y[1]} workers. Give G a row and a column for each.")
    if x[1] > MAX_SKILLS:
        raise BadArgument(f"X has {x[1]:,} skills. Reduce them to {MAX_SKILLS:,} or fewer.")


def check_finite(name: str, values: np.ndarray, largest: float = LARGEST_PRODUCT) -> None:
    if not -largest <= float(values.min(initial=0)) <= float(values.max(initial=0)) <= largest:
        raise BadArgument(f"{name} holds NaN, infinite or vast values. Replace or rescale them.")


def first_expertise(given: Any, shape: tuple[int, int]) -> np.ndarray:
    start = matrix("start", given)
    if start.shape != shape:
        raise BadArgument(f"start is {start.shape}. Give skills × workers, which is {shape}.")
    start = start if isinstance(start, np.ndarray) else start.toarray()
    check_finite("start", start)
    return start


def symmetric_graph(given: Matrix) -> sparse.csr_array:
    graph = sparse.csr_array(given)
    check_finite("G", graph.data, LARGEST)
    weights = graph.data.astype(np.float32, copy=False)
    graph = sparse.csr_array((weights, graph.indices, graph.indptr), shape=graph.shape)
    if graph.diagonal().any():
        raise BadArgument("G has entries on its diagonal. Clear them: G.setdiag(0).")
    # Gv = Gᵀv for an arbitrary v is a test of symmetry ten times cheaper than transposing G.
    probe = np.random.default_rng(0).uniform(1, 2, graph.shape[0]).astype(np.float32)
    probe[::2] *= -1
    forward, backward = in_threads(lambda side: side @ probe, (graph, graph.T))
    doubtful = np.abs(forward - backward) > ASYMMETRY * np.abs(forward)
    if doubtful.any():
        rows = np.flatnonzero(doubtful)
        lengths = np.sqrt(graph[rows].astype(float).power(2).sum(axis=1))
        if (np.abs(forward - backward)[rows] > ASYMMETRY * lengths).any():
            raise BadArgument("G is not symmetric. If it holds each pair once, give G + G.T.")
    return graph
