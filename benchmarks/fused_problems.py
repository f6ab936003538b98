"""Graph-fused regression problems, real and generated, for the solver's benchmark."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.harness import real
from tests.communities import encode, gather
from whoknows.history import History
from whoknows.models.iglms.graph import build_graph
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings
from whoknows.sources.files import read_files

PAPER_WORKERS = 4909
SMOOTHING = 1e-4
STRENGTH = 20  # λ²/μ · mean Σ g² over the mean diagonal of XᵀX, where fits are good


class Fused(NamedTuple):
    X: np.ndarray
    Y: np.ndarray | sparse.csr_array
    G: sparse.csr_array
    penalty: float = 0.01
    smoothing: float = SMOOTHING

    def __str__(self) -> str:
        return f"{self.G.shape[0]:,} workers, {self.G.nnz // 2:,} edges, K = {self.X.shape[1]}"


def real_history(file: str) -> History:
    settings = Settings()
    return encode(gather(read_files(real(file), settings.source)), settings)[0]


def community(history: History) -> Fused:
    """A real site's most active people, up to the paper's count, and a third of its questions."""
    settings, questions = Settings(), history.questions
    topics = replace(questions, skills=questions.skills.of_topics(roots=True))  # K = 200
    history = replace(history, questions=topics)
    data = TrainingSet.of(history, settings)
    responses = data.responses[::3]
    busiest = np.argsort(-responses.sum(axis=0), kind="stable")[:PAPER_WORKERS]
    data = TrainingSet(data.skills[::3], responses[:, busiest], data.features[::3], centred=False)
    edges = build_graph(data.profiles(), settings.graph, settings.seed).edges
    return _well_fused(data.skills, data.responses, edges + edges.T)


def questions(workers: int, skills: int, share: float, jobs: int = 16_000) -> Fused:
    """Topic mixtures, and three answers a job from people of very unequal activity."""
    generator = np.random.default_rng(0)
    X = generator.dirichlet(np.full(skills, 0.1), jobs).astype(np.float32)
    activity = 1 + generator.pareto(1.2, workers)
    authors = generator.choice(workers, 3 * jobs, p=activity / activity.sum())
    cells = np.arange(jobs).repeat(3), authors
    Y = sparse.csr_array((np.ones(3 * jobs, np.float32), cells), shape=(jobs, workers)).sign()
    return _well_fused(X, Y, _graph(_places(workers, generator), share))


def planted(workers: int, skills: int, share: float, jobs: int = 2000) -> Fused:
    """Dense responses from an expertise that follows the graph, with noise, at the default λ."""
    generator = np.random.default_rng(0)
    X, places = generator.dirichlet(np.full(skills, 0.1), jobs), _places(workers, generator)
    expertise = generator.normal(size=(skills, places.shape[1])) @ places.T
    return Fused(X, X @ expertise + generator.normal(size=(jobs, workers)), _graph(places, share))


def _well_fused(X: np.ndarray, Y: sparse.csr_array, G: sparse.csr_array) -> Fused:
    degree = G.power(2).sum() / G.shape[0]
    return Fused(X, Y, G, float(np.sqrt(STRENGTH * (X**2).sum(axis=0).mean() * SMOOTHING / degree)))


def _places(workers: int, generator: np.random.Generator) -> np.ndarray:
    places = generator.standard_normal((workers, 10), np.float32)
    return places / np.linalg.norm(places, axis=1, keepdims=True)


def _graph(places: np.ndarray, share: float) -> sparse.csr_array:
    """The strongest `share` of the entries of UUᵀ."""
    threshold = np.quantile(np.abs(places[:500] @ places[500:].T), 1 - share)
    parts = (part @ places.T for part in np.array_split(places, len(places) // 500))
    strong = sparse.vstack([sparse.csr_array(part * (abs(part) >= threshold)) for part in parts])
    upper = sparse.triu(strong, 1, format="csr")
    return sparse.csr_array(upper + upper.T)
