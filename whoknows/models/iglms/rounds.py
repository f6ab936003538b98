"""The rounds of IGLMS: fit on a graph, impute, rebuild the graph (Xie et al., Algorithm 2)."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from whoknows.models.iglms.graph import Graph, build_graph
from whoknows.models.iglms.imputation import Guesses, guess
from whoknows.models.iglms.problem import Jobs
from whoknows.settings import Settings
from whoknows.solver.fusion import TiledGraph, prepare
from whoknows.solver.regression import solve
from whoknows.work import progress

# Values that do well on most communities: where a search starts, and what stands in for one.
USUAL = {
    "strength": 60.0,
    "rounds": 0,
    "imputed": 5,
    "imputed_value": 0.2,
    "ridge": 10.0,
    "logistic_ridge": 100.0,
}


@dataclass(frozen=True)
class Round:
    expertise: np.ndarray  # B: skills × workers
    penalty: float  # λ, unscaled
    converged: bool
    imputed: sparse.csr_array | None = None  # Ŷ − Y, from which its graph was built


def with_values(settings: Settings, **values: object) -> Settings:
    """The settings with some of the group `iglms` replaced."""
    return settings.model_copy(update={"iglms": settings.iglms.model_copy(update=values)})


def value_of(settings: Settings, name: str) -> float:
    value = getattr(settings.iglms, name)
    return USUAL[name] if value is None else value


def fit_rounds(jobs: Jobs, settings: Settings) -> Round:
    """Algorithm 2, with the usual values for what the settings leave unset."""
    fitted = fit_graph(jobs, prepare(graph_of(jobs, settings).edges), settings)
    for _ in progress(range(int(value_of(settings, "rounds"))), "Imputing"):
        fitted = next_round(jobs, fitted, settings)
    return fitted


def graph_of(jobs: Jobs, settings: Settings) -> Graph:
    return build_graph(jobs.profiles, settings.graph, settings.seed)


def fit_graph(
    jobs: Jobs, graph: TiledGraph, settings: Settings, start: np.ndarray | None = None
) -> Round:
    """GLMS: Eq. 3.9 on one graph."""
    smoothing, method = settings.iglms.smoothing, settings.iglms.solver
    # strength = λ²/μ · mean Σ g² / mean diag XᵀX
    pull = value_of(settings, "strength") * jobs.scale * smoothing
    penalty = float(np.sqrt(pull / graph.degrees.mean())) if graph.edges else 0.0
    problem = replace(jobs.problem, ridge=settings.iglms.shrinkage * jobs.scale)
    solution = solve(problem, graph, penalty, smoothing, start, method=method)
    return Round(solution.expertise, penalty, solution.converged)


def guesses_of(jobs: Jobs, last: Round, settings: Settings) -> Guesses:
    count, per_worker = int(value_of(settings, "imputed")), settings.iglms.imputation == "person"
    return guess(jobs, last.expertise, count, per_worker, settings.seed)


def next_round(
    jobs: Jobs, last: Round, settings: Settings, guesses: Guesses | None = None
) -> Round:
    """Impute from the last fit, and fit on the graph that gives. The targets stay the real Y."""
    rule = settings.iglms.imputation
    guesses = guesses or guesses_of(jobs, last, settings)
    imputed = guesses.matrix(int(value_of(settings, "imputed")), rule == "confidence")
    imputed *= value_of(settings, "imputed_value")
    if rule == "damped":
        imputed = imputed / 2 if last.imputed is None else (imputed + last.imputed) / 2
    profiles = jobs.profiles + imputed.T.tocsr() @ jobs.features  # D̂ = ŶᵀF
    graph = prepare(build_graph(profiles, settings.graph, settings.seed).edges)
    fitted = fit_graph(jobs, graph, settings, last.expertise)
    return replace(fitted, imputed=imputed)
