"""The rounds of IGLMS: fit on a graph, impute, rebuild the graph (Xie et al., Algorithm 2)."""

from dataclasses import dataclass, replace

import numpy as np

from whoknows.models.iglms.defaults import value_of
from whoknows.models.iglms.graph import Graph, build_graph
from whoknows.models.iglms.imputation import imputed_responses, likeliest_workers
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings
from whoknows.solver.fusion import TiledGraph, prepare
from whoknows.solver.regression import solve
from whoknows.work import progress


@dataclass(frozen=True)
class Round:
    expertise: np.ndarray  # B: skills × workers
    penalty: float  # λ, unscaled
    converged: bool


def fit_rounds(data: TrainingSet, settings: Settings) -> Round:
    """Algorithm 2, with the defaults for what the settings leave unset."""
    fitted = fit_graph(data, prepare(graph_of(data, settings).edges), settings)
    for _ in progress(range(int(value_of(settings, "rounds"))), "Imputing"):
        fitted = next_round(data, fitted, settings)
    return fitted


def graph_of(data: TrainingSet, settings: Settings) -> Graph:
    return build_graph(data.profiles, settings.graph, settings.seed)


def fit_graph(
    data: TrainingSet, graph: TiledGraph, settings: Settings, start: np.ndarray | None = None
) -> Round:
    """GLMS: Eq. 3.9 on one graph."""
    smoothing, method = settings.iglms.smoothing, settings.iglms.solver
    # strength = λ²/μ · mean Σ g² / mean diag XᵀX
    pull = value_of(settings, "strength") * data.scale * smoothing
    penalty = float(np.sqrt(pull / graph.degrees.mean())) if graph.edges else 0.0
    problem = replace(data.problem, ridge=settings.iglms.shrinkage * data.scale)
    solution = solve(problem, graph, penalty, smoothing, start, method=method)
    return Round(solution.expertise, penalty, solution.converged)


def next_round(
    data: TrainingSet, last: Round, settings: Settings, likeliest: np.ndarray | None = None
) -> Round:
    """Impute from the last fit, and fit on the graph that gives. The targets stay the real Y.

    `likeliest` is `likeliest_workers` of the last fit, if that is known for k or more workers.
    """
    count, value = int(value_of(settings, "imputed")), value_of(settings, "imputed_value")
    if likeliest is None:
        likeliest = likeliest_workers(data, last.expertise, count, settings.seed)
    imputed = imputed_responses(likeliest[:, :count], value, data.responses.shape[1])
    profiles = data.profiles + imputed.T.tocsr() @ data.features  # D̂ = ŶᵀF
    graph = prepare(build_graph(profiles, settings.graph, settings.seed).edges)
    return fit_graph(data, graph, settings, last.expertise)
