"""Xie et al. also rank their baselines against each other, which takes paired intervals."""

from itertools import permutations

import polars as pl

from whoknows.evaluation import xie
from whoknows.evaluation.worker_auc import Trained, auc_by_person
from whoknows.evaluation.xie_bench import Bench, frame
from whoknows.history import History
from whoknows.measures.intervals import lead_over
from whoknows.measures.splits import Split
from whoknows.settings import Settings


def among_baselines(
    history: History, split: Split, trained: Trained, settings: Settings
) -> pl.DataFrame:
    """The paired lead in test AUC of each of the four baselines over each other."""
    bench = Bench(history, split, settings)
    aucs = {
        name: auc_by_person(history, bench.cases["test"], model)
        for name, model in trained.models.items()
        if name != "iglms"
    }
    pairs = permutations(aucs, 2)
    return frame([bench.row(a, aucs[a] - aucs[b], variant=lead_over(b)) for a, b in pairs])


STUDY = xie.STUDY | {"among_baselines": among_baselines}
