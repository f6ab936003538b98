"""The rounds of IGLMS: fit on a graph, impute, rebuild the graph (Xie et al., Algorithm 2)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from whoknows.models.iglms.defaults import strength_of, value_of
from whoknows.models.iglms.graph import Graph, build_graph
from whoknows.models.iglms.imputation import imputed_responses, likeliest_workers
from whoknows.models.iglms.training_set import EVERYONE, TrainingSet
from whoknows.settings import Settings
from whoknows.solver.fusion import TiledGraph, prepare
from whoknows.solver.regression import solve
from whoknows.work import progress


@dataclass(frozen=True)
class Round:
    expertise: np.ndarray  # B: skills × workers, float32
    penalty: float  # λ, unscaled
    converged: bool


def fit_rounds(data: TrainingSet, settings: Settings, groups: int = 1) -> Round:
    """Algorithm 2, with the defaults for what the settings leave unset.

    Workers are dealt into so many `groups`, and edges join only those of one group. Memory then
    follows the size of a group.
    """
    fitted = _fit_groups(data, settings, groups)
    for _ in progress(range(int(value_of(settings, "rounds"))), "Imputing"):
        fitted = next_round(data, fitted, settings, groups=groups)
    return fitted


def graph_of(data: TrainingSet, settings: Settings) -> Graph:
    """The graph of all the workers, before any imputation."""
    return build_graph(data.profiles(), settings.graph, settings.seed)


def fit_graph(
    data: TrainingSet,
    graph: TiledGraph,
    settings: Settings,
    start: np.ndarray | None = None,
    workers: slice = EVERYONE,
) -> Round:
    """GLMS: Eq. 3.9 on one graph, which is that of `workers`."""
    smoothing, method = settings.iglms.smoothing, settings.iglms.solver
    # strength = λ²/μ · mean Σ g² / mean diag XᵀX
    pull = strength_of(settings, data) * data.scale * smoothing
    penalty = float(np.sqrt(pull / graph.degrees.mean())) if graph.edges else 0.0
    ridge = settings.iglms.shrinkage * data.scale
    problem = replace(data.problem, cross=data.problem.cross[:, workers], ridge=ridge)
    solution = solve(problem, graph, penalty, smoothing, start, method=method)
    return Round(solution.expertise.astype(np.float32), penalty, solution.converged)


def next_round(
    data: TrainingSet,
    last: Round,
    settings: Settings,
    likeliest: np.ndarray | None = None,
    groups: int = 1,
) -> Round:
    """Impute from the last fit, and fit on the graph that gives. The targets stay the real Y.

    `likeliest` is `likeliest_workers` of the last fit, if that is known for k or more workers.
    """
    count, value = int(value_of(settings, "imputed")), value_of(settings, "imputed_value")
    if likeliest is None:
        likeliest = likeliest_workers(data, last.expertise, count, settings.seed)
    imputed = imputed_responses(likeliest[:, :count], value, data.responses.shape[1])
    return _fit_groups(data, settings, groups, imputed, last.expertise)


def _fit_groups(
    data: TrainingSet,
    settings: Settings,
    groups: int,
    imputed: sparse.csr_array | None = None,
    start: np.ndarray | None = None,
) -> Round:
    expertise, converged = np.empty(data.problem.cross.shape, np.float32), True
    for workers in progress([slice(first, None, groups) for first in range(groups)], "Fitting"):
        graph = build_graph(data.profiles(imputed, workers), settings.graph, settings.seed)
        own_start = None if start is None else start[:, workers]
        fitted = fit_graph(data, prepare(graph.edges), settings, own_start, workers)
        expertise[:, workers], converged = fitted.expertise, converged and fitted.converged
    return Round(expertise, fitted.penalty, converged)
