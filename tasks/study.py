"""The experiments of the study, and its report."""

from dataclasses import asdict
from datetime import datetime

import polars as pl

from whoknows.evaluation.held_out import held_out_mrr
from whoknows.evaluation.held_out_sets import held_out_statistics
from whoknows.evaluation.replay import signal_worth
from whoknows.evaluation.worker_auc import Trained
from whoknows.evaluation.xie import STUDY
from whoknows.evaluation.xie_setup import Setup
from whoknows.history import History
from whoknows.measures.splits import Split
from whoknows.report.document import Report, write_report
from whoknows.report.findings import SHOWN_SETTINGS, Findings, named_subjects
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.opt_outs import OptOuts
from whoknows.settings import Settings
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home
from whoknows.tasks.expertise import FITTING
from whoknows.tasks.stage import rows, stage


@stage(rows, reads=(*FITTING, "skills"))
def xie(
    experiment: str, history: History, thirds: Split, trained: Trained, *, settings: Settings
) -> pl.DataFrame:
    """One experiment of Xie et al."""
    return STUDY[experiment](Setup(history, thirds, trained, settings))


@stage(lambda tables: rows(tables["held_out"]), reads=("retrieval", "seed"))
def liu(indexed: History, min_answers: int, *, settings: Settings) -> dict[str, pl.DataFrame]:
    """The language models on one data set of Liu, Croft and Koll."""
    arguments = indexed, min_answers, settings
    return {"sets": held_out_statistics(*arguments), "held_out": held_out_mrr(*arguments)}


@stage(rows, reads=("replay", "seed"))
def signals(history: History, moment: datetime, *, settings: Settings) -> pl.DataFrame:
    """What each group of the router's signals adds."""
    return signal_worth(history, moment, settings)


@stage(lambda found: f"{len(found.frames)} tables")
def findings(
    name: str,
    tables: Tables,
    trained: Trained,
    shown: Catalogue,
    frames: dict[str, pl.DataFrame],
    sets: list[dict[str, pl.DataFrame]],
    notes: list[str],
    opt_outs_checksum: str,
    *,
    home: Home,
) -> Findings:
    """Gathers one community's results. The checksum lets an opt-out reach the next report."""
    frames = frames | {title: pl.concat([part[title] for part in sets]) for title in sets[0]}
    opted_out = OptOuts(home, shown.people).mask()
    frames["subjects"] = named_subjects(shown, opted_out)
    return Findings(name, asdict(tables.summary), trained.chosen, notes, frames)


@stage(lambda written: f"{len(written.files)} files", reads=SHOWN_SETTINGS)
def report(communities: list[Findings], *, settings: Settings) -> Report:
    """Writes the report and its CSV files."""
    return write_report(communities, settings)
