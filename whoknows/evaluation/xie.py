"""The tables and figures of Xie et al. (SDM 2016).

All but the three experiments that count give rows of `intervals.RESULTS` with a column `part`
(validation or test). `metric` is `auc`, or `auc-change` for a paired difference. `value` is null,
and `note` says why, where nobody can be judged.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from whoknows.evaluation.worker_auc import evaluate, train
from whoknows.evaluation.xie_setup import PARTS, Setup, frame
from whoknows.evaluation.xie_variants import departures, richer_skills
from whoknows.measures.intervals import lead_over
from whoknows.models.baselines.competition import competition_graph
from whoknows.models.iglms.defaults import GRIDS, with_values
from whoknows.models.iglms.imputation import likeliest_workers
from whoknows.models.iglms.rounds import graph_of, next_round
from whoknows.models.iglms.tuning import fits_by_strength

ROUNDS = 5
EDGE_SHARES = 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35
ACTIVITY = {"1": 1, "2": 2, "3-5": 3, "6-20": 6, "21+": 21}  # the least answers in each group


def data_set(setup: Setup) -> pl.DataFrame:
    """Table 2, as one row of counts, for the people with two answers or more.

    Columns: `workers`, `jobs`, `responses`, the jobs in `train`, `validation` and `test`, the
    competition graph's strongly connected `components`, and the `largest_component`.
    """
    history, split = setup.history, setup.split
    competition = competition_graph(history)[split.people][:, split.people]
    count, labels = connected_components(competition, connection="strong")
    parts = {part: len(getattr(split, part)) for part in ("train", *PARTS)}
    responses = history.answered()[:, split.people].nnz
    sizes = {"workers": len(split.people), "jobs": sum(parts.values()), "responses": responses}
    graph = {"components": int(count), "largest_component": int(np.bincount(labels).max())}
    return pl.DataFrame([sizes | parts | graph])


def answers_per_question(setup: Setup) -> pl.DataFrame:
    """Figure 1a: how many `questions` got each number of `answers`, from 1 up."""
    return _histogram(setup.history.answered().sum(axis=1), "questions")


def answers_per_person(setup: Setup) -> pl.DataFrame:
    """Figure 1b: how many `people` gave each number of `answers`, from 1 up."""
    return _histogram(setup.history.answered().sum(axis=0), "people")


def among_baselines(setup: Setup) -> pl.DataFrame:
    """The test AUC of the four baselines, and the paired lead of each over each other."""
    aucs = {name: setup.trained_aucs(name) for name in setup.trained.models if name != "iglms"}
    rows = [setup.row(name, values) for name, values in aucs.items()]
    for ours, rival in permutations(aucs, 2):
        rows.append(setup.row(ours, aucs[ours] - aucs[rival], variant=lead_over(rival)))
    return frame(rows)


def sensitivity(setup: Setup) -> pl.DataFrame:
    """Figure 3: AUC on both parts after one round, by `imputed` (k) and `imputed_value` (τ).

    Rows of `auc-change` set a larger k against the smallest, at the same τ, on the test part.
    """
    setup = setup.settled()
    data, rows = setup.validation.data, []
    fewest: dict[float, np.ndarray] = {}
    most = int(max(GRIDS["imputed"]))
    likeliest = likeliest_workers(data, setup.glms.expertise, most, setup.settings.seed)
    for count, value in product(GRIDS["imputed"], GRIDS["imputed_value"]):
        values: dict[str, Any] = {"imputed": count, "imputed_value": value}
        fitted = next_round(data, setup.glms, with_values(setup.settings, **values), likeliest)
        test, validation = (setup.aucs(fitted.expertise, part) for part in ("test", "validation"))
        rows.append(setup.row("iglms", validation, "validation", **values))
        if value in fewest:
            rows += setup.compared("iglms", test, fewest[value], **values)
        else:
            rows.append(setup.row("iglms", fewest.setdefault(value, test), **values))
    return frame(rows, imputed=pl.Int64, imputed_value=pl.Float64)


def validation_against_test(setup: Setup) -> pl.DataFrame:
    """Figure 4: GLMS's AUC on both parts for each `strength` (λ). `sensitivity` has more pairs."""
    data, settings, rows = setup.validation.data, setup.settings, []
    fit = fits_by_strength(data, graph_of(data, settings), settings)
    for strength in GRIDS["strength"]:
        rows += setup.rows("glms", fit(strength).expertise, strength=strength)
    return frame(rows, strength=pl.Float64)


def by_round(setup: Setup) -> pl.DataFrame:
    """Figure 5: `auc` on both parts, and its `auc-change` from GLMS, by `round`; 0 is GLMS."""
    setup = setup.settled()
    fitted = setup.glms
    first = {part: setup.aucs(fitted.expertise, part) for part in PARTS}
    rows = [setup.row("iglms", first[part], part, round=0) for part in PARTS]
    for number in range(1, ROUNDS):
        fitted = next_round(setup.validation.data, fitted, setup.settings)
        for part in PARTS:
            aucs = setup.aucs(fitted.expertise, part)
            rows += setup.compared("iglms", aucs, first[part], part, round=number)
    return frame(rows, round=pl.Int64)


def edges_kept(setup: Setup, shares: tuple[float, ...] = EDGE_SHARES) -> pl.DataFrame:
    """Section 3.2: GLMS's test `auc` by `edge_share`, and the `auc-change` from 0.15 to 0.25."""
    setup = setup.settled()
    aucs = {
        share: setup.aucs(setup.changed(graph={"edge_share": share}).glms.expertise)
        for share in shares
    }
    rows = [setup.row("glms", values, edge_share=share) for share, values in aucs.items()]
    rows.append(setup.row("glms", aucs[0.25] - aucs[0.15], metric="auc-change", edge_share=0.25))
    return frame(rows, edge_share=pl.Float64)


def by_activity(setup: Setup) -> pl.DataFrame:
    """The five models' test AUC by `subset`, a range of training answers from `min_answers` up.

    Rows with a `variant` hold IGLMS's paired lead over another model in that group.
    """
    answers = setup.split.training(setup.history).answered().sum(axis=0)[setup.cases["test"].people]
    groups = np.digitize(answers, list(ACTIVITY.values())) - 1
    aucs, rows = {name: setup.trained_aucs(name) for name in setup.trained.models}, []
    for (group, (subset, least)), name in product(enumerate(ACTIVITY.items()), aucs):
        members, labels = groups == group, {"subset": subset, "min_answers": least}
        rows.append(setup.row(name, aucs[name][members], **labels))
        if name != "iglms":
            lead = (aucs["iglms"] - aucs[name])[members]
            rows.append(setup.row("iglms", lead, variant=lead_over(name), **labels))
    return frame(rows)


def as_printed(setup: Setup) -> pl.DataFrame:
    """The five models and the experiments behind the claims, with all our departures undone.

    `experiment` says which each row belongs to: `worker_auc`, or the name of a function here.
    """
    setup = setup.as_printed()
    history, split, settings = setup.history, setup.split, setup.settings
    trained = train(history, split, graph_of(setup.validation.data, settings), settings)
    setup = replace(setup, trained=trained).settled()
    tables = {experiment.__name__: experiment(setup) for experiment in _REPEATED_AS_PRINTED}
    tables["edges_kept"] = edges_kept(setup, (0.15, 0.25))
    tested = evaluate(history, split, trained.models, settings)
    tables["worker_auc"] = tested.with_columns(part=pl.lit("test"))
    named = (table.with_columns(experiment=pl.lit(name)) for name, table in tables.items())
    return pl.concat(named, how="diagonal")


def _histogram(answers: np.ndarray, name: str) -> pl.DataFrame:
    values, counts = np.unique(answers[answers > 0].astype(int), return_counts=True)
    return pl.DataFrame({"answers": values, name: counts})


_REPEATED_AS_PRINTED = (
    among_baselines,
    sensitivity,
    validation_against_test,
    by_round,
    by_activity,
)
STUDY: dict[str, Callable[[Setup], pl.DataFrame]] = {
    experiment.__name__: experiment
    for experiment in (
        as_printed,  # the slowest starts first
        data_set,
        answers_per_question,
        answers_per_person,
        *_REPEATED_AS_PRINTED,
        edges_kept,
        departures,
        richer_skills,
    )
}
