"""The protocol `worker-auc` (Xie et al.): train on a third of the questions, test on another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from whoknows.history import History
from whoknows.measures.auc import Cases
from whoknows.measures.intervals import estimate, lead_over, results
from whoknows.measures.splits import MOST_PEOPLE, Split
from whoknows.models.iglms.defaults import GRIDS, with_values
from whoknows.models.iglms.expertise import ExpertiseModel, Glms, Iglms, Lda, Lr, RegLms
from whoknows.models.iglms.graph import Graph
from whoknows.models.iglms.rounds import graph_of
from whoknows.models.iglms.training_set import TrainingSet, answerers
from whoknows.models.iglms.tuning import Validation, tune_glms, tune_iglms, tune_lr, tune_reglms
from whoknows.models.model import Model
from whoknows.settings import Settings

PROTOCOL = "worker-auc"
MOST_CASES = MOST_PEOPLE, 30_000  # people and test questions; past that, a sample is scored
NO_CASES = "nobody has both a training answer and a test answer"


@dataclass(frozen=True)
class Trained:
    """The five models of the paper, fitted to the training answers alone."""

    models: dict[str, ExpertiseModel]
    chosen: dict[str, float]  # settings of the group `iglms`, by name

    def settled(self, settings: Settings) -> Settings:
        """The settings with the choices filled in, so that a fit searches for nothing."""
        return with_values(settings, **self.chosen)


def first_graph(history: History, split: Split, settings: Settings) -> Graph:
    """The graph of the people with a training answer, before any imputation."""
    return graph_of(TrainingSet.of(split.training(history), settings), settings)


def train(history: History, split: Split, graph: Graph, settings: Settings) -> Trained:
    validation = Validation.of(history, split, settings)
    training, data = split.training(history), validation.data
    settings = tune_lr(validation, tune_reglms(validation, settings))
    settings, glms = tune_glms(validation, graph, settings)
    settings, iglms = tune_iglms(validation, glms, settings)
    models = {
        "iglms": Iglms.of(training, data, iglms.expertise),
        "glms": Glms.of(training, data, glms.expertise),
        "reglms": RegLms.of(training, data, *RegLms.learn(data, settings)),
        "lr": Lr.of(training, data, *Lr.learn(data, settings)),
        "lda": Lda.fit(training, settings),
    }
    return Trained(models, {name: getattr(settings.iglms, name) for name in ("rounds", *GRIDS)})


def evaluate(
    history: History, split: Split, models: Mapping[str, Model], settings: Settings
) -> pl.DataFrame:
    """Each model's AUC, and IGLMS's paired lead over each of the others.

    The models must have been fitted to `split.training(history)`.
    """
    cases = cases_of(history, split, settings)
    aucs = {name: auc_by_person(history, cases, model) for name, model in models.items()}
    rows = [auc_row(name, values, cases, settings) for name, values in aucs.items()]
    rows += [
        auc_row("iglms", aucs["iglms"] - values, cases, settings, variant=lead_over(name))
        for name, values in aucs.items()
        if "iglms" in aucs and name != "iglms"
    ]
    return results(rows)


def cases_of(history: History, split: Split, settings: Settings) -> Cases:
    """The people who have a training answer, and an answer to a test question."""
    people = answerers(split.training(history))
    cases = Cases.of(history.answered(), people, split.test, MOST_CASES, settings.seed)
    if len(split.people) == split.eligible:
        return cases
    sample = f"a sample of {len(split.people):,} of the {split.eligible:,} people takes part"
    return replace(cases, note="; ".join(filter(None, (sample, cases.note))))


def auc_by_person(history: History, cases: Cases, model: Model) -> np.ndarray:
    questions = history.questions
    if isinstance(model, ExpertiseModel):
        return cases.linear_auc(model.inputs(questions), model.expertise[:, cases.people])
    return cases.auc(lambda rows: model.score(questions[rows]), len(history.people))


def auc_row(
    model: str, aucs: np.ndarray, cases: Cases, settings: Settings, **labels: Any
) -> dict[str, Any]:
    """A row of results from one AUC, or one difference between two, for each person."""
    note = cases.note if len(aucs) else NO_CASES
    names = {"protocol": PROTOCOL, "model": model, "metric": "auc", "note": note}
    return names | estimate(aucs, settings.seed) | labels
