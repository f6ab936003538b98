"""The study's figures and tables, chapter by chapter."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from matplotlib.figure import Figure

from whoknows.evaluation.replay import FEW, FROZEN
from whoknows.report import figures
from whoknows.report.findings import Findings
from whoknows.serving.subjects import worth_plotting

AUC, MRR, CHANGE = "AUC per person", "MRR", "Change in AUC, paired"


@dataclass(frozen=True)
class Exhibit:
    """`pick` gives one community's rows. They are drawn if there is a `draw`, and else listed."""

    title: str
    caption: str
    pick: Callable[[Findings], pl.DataFrame]
    draw: Callable[[pl.DataFrame, str], Figure] | None = None
    source: str | None = None  # the frame whose notes say why rows are missing


def _dots(label: str, measure: str, zero: bool = False) -> Callable[[pl.DataFrame, str], Figure]:
    return lambda rows, name: figures.intervals(rows.to_dicts(), label, measure, name, zero)


def _lines(x: str, series: str, *labels: str) -> Callable[[pl.DataFrame, str], Figure]:
    return lambda rows, name: figures.lines(rows, x, series, labels, name)


def _replay_table(found: Findings) -> pl.DataFrame:
    table = found.headline("replay", "mrr").select("model", mrr="value")
    for metric in ("hit@1", "hit@5", "hit@10", "accepted-mrr"):
        column = found.headline("replay", metric).select("model", pl.col("value").alias(metric))
        table = table.join(column, on="model", how="left", maintain_order="left")
    return table


def _load(found: Findings) -> pl.DataFrame:
    real = found.rows("replay", metric="top-ten-share", variant="real").head(1)
    real = real.with_columns(model=pl.lit("real answers"))
    return pl.concat([found.headline("replay", "top-ten-share"), real])


def _signal_groups(found: Findings) -> pl.DataFrame:
    group = pl.col("variant").str.strip_prefix("lead over router without ")
    return found.rows("signals").with_columns(group).sort("value", descending=True)


def _subjects(found: Findings, kept: pl.Expr, count: int) -> pl.DataFrame:
    columns = "kind", "name", "questions", "unanswered", "top_share", "leaders"
    return found.frames["subjects"].filter(kept).select(columns).head(count)


def _gap_points(found: Findings) -> pl.DataFrame:
    tags = worth_plotting(found.frames["subjects"], "tag")
    return tags if tags.height else worth_plotting(found.frames["subjects"], "topic")


def _both_parts(found: Findings) -> pl.DataFrame:
    sides = {
        part: pl.concat(
            found.rows(frame, part=part, metric="auc").select("value")
            for frame in ("validation_against_test", "sensitivity")
        )["value"]
        for part in ("validation", "test")
    }
    return pl.DataFrame(sides if len(sides["test"]) == len(sides["validation"]) else {})


def _sensitivity(found: Findings) -> pl.DataFrame:
    rows = found.rows("sensitivity", part="test", metric="auc")
    return rows.with_columns(series=pl.format("τ = {}", "imputed_value"))


def _held_out(found: Findings, models: list[str], variant: str | None = None) -> pl.DataFrame:
    rows = found.rows("held_out", variant=variant).sort("min_answers", maintain_order=True)
    usual = pl.col("profile").fill_null("all-q") == "all-q"
    rows = rows.filter(pl.col("model").is_in(models), usual | (len(models) == 1))
    return rows.with_columns(set=pl.format("D{}", "min_answers"))


def _changes(frame: str) -> Callable[[Findings], pl.DataFrame]:
    return lambda found: found.rows(frame, metric="auc-change", part="test")


ROUTING = [
    Exhibit(
        "Who answers next",
        "The newest questions, each ranked from what was known before it was asked. MRR is the "
        "mean of 1 over the place of the first real answerer.",
        lambda found: found.headline("replay", "mrr"),
        _dots("model", MRR),
        "replay",
    ),
    Exhibit(
        "Hits",
        "hit@5 is the share of questions with a real answerer among the first five people. "
        "accepted-mrr counts only the author of the accepted answer.",
        _replay_table,
    ),
    Exhibit(
        "Between refreshes",
        "The next 400 questions, with the history frozen at the cut.",
        lambda found: found.headline("replay", "mrr", variant=FROZEN),
        _dots("model", MRR),
    ),
    Exhibit(
        "People with few answers",
        f"Only answerers who had {FEW} when the question was asked count as right.",
        lambda found: found.headline("replay", "mrr", subset=FEW),
        _dots("model", MRR),
    ),
    Exhibit(
        "How the load is spread",
        "The share of first places that go to a model’s ten favourite people, beside the share "
        "of real answers that the ten busiest people wrote.",
        _load,
        _dots("model", "Share of the top ten people"),
    ),
    Exhibit(
        "What each group of signals adds",
        "The MRR that the router loses when its ranker is trained without the group.",
        _signal_groups,
        _dots("variant", "Gain in MRR, paired", zero=True),
        "signals",
    ),
]

SUBJECTS = [
    Exhibit(
        "Gaps",
        "Tags, or topics where there are none, over the last year or 1,000 questions, whichever "
        "is longer. Larger dots had more questions.",
        _gap_points,
        figures.gaps,
    ),
    Exhibit(
        "Where help is missing",
        "The busiest subjects whose unanswered share is clearly above the community’s, or where "
        "one person wrote half of the answers (top share).",
        lambda found: _subjects(found, pl.col("neglected") | pl.col("fragile"), 15),
    ),
    Exhibit(
        "Topics and their leading people",
        "The busiest topics by their top words, with each leader’s answers in that time. "
        "subjects.csv has them all.",
        lambda found: _subjects(found, pl.col("kind") == "topic", 15).drop("kind"),
    ),
]

XIE = [
    Exhibit(
        "The data (Table 2)",
        "People with two answers or more are the workers, and their questions the jobs. "
        "Components are the strongly connected ones of the competition graph.",
        lambda found: found.frames["data_set"],
    ),
    Exhibit(
        "Answers per question (Figure 1a)",
        "Both axes are logarithmic.",
        lambda found: found.frames["answers_per_question"],
        lambda rows, name: figures.counts(rows, ("Answers", "Questions"), name),
    ),
    Exhibit(
        "Answers per person (Figure 1b)",
        "Both axes are logarithmic.",
        lambda found: found.frames["answers_per_person"],
        lambda rows, name: figures.counts(rows, ("Answers", "People"), name),
    ),
    Exhibit(
        "The five models (Figure 2)",
        "The chance that a held-out question which a person answered outscores one that they "
        "did not, averaged over people. Chance is 0.5.",
        lambda found: found.headline("worker_auc", "auc"),
        _dots("model", AUC),
        "worker_auc",
    ),
    Exhibit(
        "Sensitivity to k and τ (Figure 3)",
        "Test AUC after one round that imputes k answers a question, each worth τ.",
        _sensitivity,
        _lines("imputed", "series", "k", AUC),
    ),
    Exhibit(
        "Validation against test (Figure 4)",
        "Each dot is one choice of λ, or of k and τ.",
        _both_parts,
        lambda rows, name: figures.pairs(rows, ("Validation AUC", "Test AUC"), name),
    ),
    Exhibit(
        "Round by round (Figure 5)",
        "The change from round 0, which is GLMS.",
        lambda found: found.rows("by_round", metric="auc-change"),
        _lines("round", "part", "Round of imputation", CHANGE),
    ),
    Exhibit(
        "The share of edges kept",
        "GLMS on graphs of the strongest pairs. The paper keeps 0.25.",
        lambda found: found.rows("edges_kept", metric="auc"),
        _lines("edge_share", "model", "Share of pairs", AUC),
    ),
    Exhibit(
        "By a person’s number of answers",
        "Helping people with few answers is the paper’s purpose.",
        lambda found: found.rows("by_activity", variant=None),
        _lines("subset", "model", "Answers in the training part", AUC),
    ),
    Exhibit(
        "Our departures from the paper",
        "GLMS with each departure switched off. Below zero, the departure helps.",
        _changes("departures"),
        _dots("variant", CHANGE, zero=True),
    ),
    Exhibit(
        "Richer skills",
        "GLMS when tags, or reduced tf-idf, join the skills of this run.",
        _changes("richer_skills"),
        _dots("variant", CHANGE, zero=True),
    ),
]

LIU = [
    Exhibit(
        "The data sets (Table 1)",
        "D5 holds the people who answered at least 5 questions, and so on. One question of "
        "each is held out.",
        lambda found: found.frames["sets"],
    ),
    Exhibit(
        "MRR by profile (Table 2)",
        "Query likelihood, with profiles of all of a person’s questions or of single ones, with "
        "their answers (qa) or without (q). They coincide where the source has no answer text.",
        lambda found: _held_out(found, ["ql"]),
        _lines("set", "profile", "Data set", MRR),
        "held_out",
    ),
    Exhibit(
        "MRR by model (Table 3)",
        "Profiles of all questions. BM25 is added, as are PageRank and HITS on the competition "
        "graph, which Xie et al. argue against.",
        lambda found: _held_out(found, ["ql", "rm", "cbdm", "bm25", "pagerank", "hits"]),
        _lines("set", "model", "Data set", MRR),
    ),
    Exhibit(
        "With relevance widened by clustering",
        "The measure that the paper ends on: people who cluster with a real answerer count too. "
        "That also lifts a random order.",
        lambda found: _held_out(found, ["ql", "rm", "cbdm", "random"], "clustered"),
        _lines("set", "model", "Data set", MRR),
    ),
]

CHAPTERS = {
    "Routing new questions": ROUTING,
    "Subjects and gaps": SUBJECTS,
    "Xie et al.: expertise with IGLMS": XIE,
    "Liu, Croft and Koll: language models": LIU,
}
