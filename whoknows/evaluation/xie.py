"""The tables and figures of Xie et al. (SDM 2016).

All but the first three experiments give rows of `intervals.RESULTS` with a column `part`
(validation or test). `metric` is `auc`, or `auc-change` for a paired difference. `value` is null,
and `note` says why, where nobody can be judged.
"""

from collections.abc import Callable
from itertools import permutations, product
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from whoknows.evaluation.xie_bench import PARTS, Bench, frame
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


def data_set(bench: Bench) -> pl.DataFrame:
    """Table 2, as one row of counts, for the people with two answers or more.

    Columns: `workers`, `jobs`, `responses`, the jobs in `train`, `validation` and `test`, the
    competition graph's strongly connected `components`, and the `largest_component`.
    """
    history, split = bench.history, bench.split
    competition = competition_graph(history)[split.people][:, split.people]
    count, labels = connected_components(competition, connection="strong")
    parts = {part: len(getattr(split, part)) for part in ("train", *PARTS)}
    responses = history.answered()[:, split.people].nnz
    sizes = {"workers": len(split.people), "jobs": sum(parts.values()), "responses": responses}
    graph = {"components": int(count), "largest_component": int(np.bincount(labels).max())}
    return pl.DataFrame([sizes | parts | graph])


def answers_per_question(bench: Bench) -> pl.DataFrame:
    """Figure 1a: how many `questions` got each number of `answers`, from 1 up."""
    return _histogram(bench.history.answered().sum(axis=1), "questions")


def answers_per_person(bench: Bench) -> pl.DataFrame:
    """Figure 1b: how many `people` gave each number of `answers`, from 1 up."""
    return _histogram(bench.history.answered().sum(axis=0), "people")


def among_baselines(bench: Bench) -> pl.DataFrame:
    """The test AUC of the four baselines, and the paired lead of each over each other."""
    aucs = {name: bench.trained_aucs(name) for name in bench.trained.models if name != "iglms"}
    rows = [bench.row(name, values) for name, values in aucs.items()]
    for ours, rival in permutations(aucs, 2):
        rows.append(bench.row(ours, aucs[ours] - aucs[rival], variant=lead_over(rival)))
    return frame(rows)


def sensitivity(bench: Bench) -> pl.DataFrame:
    """Figure 3: AUC on both parts after one round, by `imputed` (k) and `imputed_value` (τ).

    Rows of `auc-change` set a larger k against the smallest, at the same τ, on the test part.
    """
    bench = bench.settled()
    data, rows = bench.validation.data, []
    fewest: dict[float, np.ndarray] = {}
    most = int(max(GRIDS["imputed"]))
    likeliest = likeliest_workers(data, bench.glms.expertise, most, bench.settings.seed)
    for count, value in product(GRIDS["imputed"], GRIDS["imputed_value"]):
        values: dict[str, Any] = {"imputed": count, "imputed_value": value}
        fitted = next_round(data, bench.glms, with_values(bench.settings, **values), likeliest)
        test, validation = (bench.aucs(fitted.expertise, part) for part in ("test", "validation"))
        rows.append(bench.row("iglms", validation, "validation", **values))
        if value in fewest:
            rows += bench.compared("iglms", test, fewest[value], **values)
        else:
            rows.append(bench.row("iglms", fewest.setdefault(value, test), **values))
    return frame(rows, imputed=pl.Int64, imputed_value=pl.Float64)


def validation_against_test(bench: Bench) -> pl.DataFrame:
    """Figure 4: GLMS's AUC on both parts for each `strength` (λ). `sensitivity` has more pairs."""
    data, settings, rows = bench.validation.data, bench.settings, []
    fit = fits_by_strength(data, graph_of(data, settings), settings)
    for strength in GRIDS["strength"]:
        rows += bench.rows("glms", fit(strength).expertise, strength=strength)
    return frame(rows, strength=pl.Float64)


def by_round(bench: Bench) -> pl.DataFrame:
    """Figure 5: `auc` on both parts, and its `auc-change` from GLMS, by `round`; 0 is GLMS."""
    bench = bench.settled()
    fitted = bench.glms
    first = {part: bench.aucs(fitted.expertise, part) for part in PARTS}
    rows = [bench.row("iglms", first[part], part, round=0) for part in PARTS]
    for number in range(1, ROUNDS):
        fitted = next_round(bench.validation.data, fitted, bench.settings)
        for part in PARTS:
            aucs = bench.aucs(fitted.expertise, part)
            rows += bench.compared("iglms", aucs, first[part], part, round=number)
    return frame(rows, round=pl.Int64)


def edges_kept(bench: Bench) -> pl.DataFrame:
    """Section 3.2: GLMS's test `auc` by `edge_share`, and the `auc-change` from 0.15 to 0.25."""
    bench = bench.settled()
    aucs = {
        share: bench.aucs(bench.changed(graph={"edge_share": share}).glms.expertise)
        for share in EDGE_SHARES
    }
    rows = [bench.row("glms", values, edge_share=share) for share, values in aucs.items()]
    rows.append(bench.row("glms", aucs[0.25] - aucs[0.15], metric="auc-change", edge_share=0.25))
    return frame(rows, edge_share=pl.Float64)


def by_activity(bench: Bench) -> pl.DataFrame:
    """The five models' test AUC by `subset`, a range of training answers from `min_answers` up.

    Rows with a `variant` hold IGLMS's paired lead over another model in that group.
    """
    answers = bench.split.training(bench.history).answered().sum(axis=0)[bench.cases["test"].people]
    groups = np.digitize(answers, list(ACTIVITY.values())) - 1
    aucs, rows = {name: bench.trained_aucs(name) for name in bench.trained.models}, []
    for (group, (subset, least)), name in product(enumerate(ACTIVITY.items()), aucs):
        members, labels = groups == group, {"subset": subset, "min_answers": least}
        rows.append(bench.row(name, aucs[name][members], **labels))
        if name != "iglms":
            lead = (aucs["iglms"] - aucs[name])[members]
            rows.append(bench.row("iglms", lead, variant=lead_over(name), **labels))
    return frame(rows)


def _histogram(answers: np.ndarray, name: str) -> pl.DataFrame:
    values, counts = np.unique(answers[answers > 0].astype(int), return_counts=True)
    return pl.DataFrame({"answers": values, name: counts})


STUDY: dict[str, Callable[[Bench], pl.DataFrame]] = {
    experiment.__name__: experiment
    for experiment in (
        data_set,
        answers_per_question,
        answers_per_person,
        among_baselines,
        sensitivity,
        validation_against_test,
        by_round,
        edges_kept,
        departures,
        by_activity,
        richer_skills,
    )
}
