"""IGLMS and its baselines under the `worker-auc` protocol."""

import polars as pl

from whoknows.evaluation import worker_auc
from whoknows.evaluation.worker_auc import Trained
from whoknows.history import History
from whoknows.measures.splits import Split, split_thirds
from whoknows.models.iglms.graph import Graph
from whoknows.settings import Settings
from whoknows.tasks.stage import rows, stage

FITTING = ("graph", "iglms", "seed")


@stage(
    lambda s: f"{len(s.train):,} questions to train on, {len(s.test):,} to test on",
    reads=("split", "seed"),
)
def split(indexed: History, *, settings: Settings) -> Split:
    """Divides the questions into thirds at random."""
    return split_thirds(indexed, settings)


@stage(
    lambda g: f"{g.edges.nnz:,} edges among {g.edges.shape[0]:,} people", reads=("graph", "seed")
)
def graph(indexed: History, thirds: Split, *, settings: Settings) -> Graph:
    """Joins the people whose answers are alike."""
    return worker_auc.first_graph(indexed, thirds, settings)


@stage(lambda trained: ", ".join(trained.models), reads=FITTING)
def train(history: History, thirds: Split, edges: Graph, *, settings: Settings) -> Trained:
    """Fits IGLMS and its four baselines to the training third."""
    return worker_auc.train(history, thirds, edges, settings)


@stage(rows, reads=("seed",))
def evaluate(
    history: History, thirds: Split, trained: Trained, *, settings: Settings
) -> pl.DataFrame:
    """Measures their AUC on the test third."""
    return worker_auc.evaluate(history, thirds, trained.models, settings)
