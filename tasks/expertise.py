"""IGLMS and its baselines under the `worker-auc` protocol."""

from typing import TYPE_CHECKING

from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    import polars as pl

    from whoknows.evaluation.worker_auc import Trained
    from whoknows.measures.splits import Split
    from whoknows.models.iglms.graph import Graph
    from whoknows.models.model import Model

FITTING = ("graph", "iglms", "seed")


@stage(version=1, reads=("split", "seed"))
def split(indexed: Artifact, *, settings: Settings) -> "Split":
    from whoknows.measures.splits import split_thirds

    return split_thirds(indexed.load(), settings)


@stage(version=1, reads=("graph", "seed"))
def graph(indexed: Artifact, thirds: Artifact, *, settings: Settings) -> "Graph":
    from whoknows.evaluation.worker_auc import first_graph

    return first_graph(indexed.load(), thirds.load(), settings)


@stage(version=1, reads=FITTING)
def train(history: Artifact, thirds: Artifact, edges: Artifact, *, settings: Settings) -> "Trained":
    from whoknows.evaluation import worker_auc

    return worker_auc.train(history.load(), thirds.load(), edges.load(), settings)


@stage(version=1, reads=("seed",))
def evaluate(
    history: Artifact, thirds: Artifact, trained: Artifact, *, settings: Settings
) -> "pl.DataFrame":
    from whoknows.evaluation import worker_auc

    return worker_auc.evaluate(history.load(), thirds.load(), trained.load().models, settings)


@stage(version=1, reads=FITTING)
def refit(history: Artifact, trained: Artifact, *, settings: Settings) -> "Model":
    from whoknows.evaluation import worker_auc

    return worker_auc.refit(history.load(), trained.load(), settings)
