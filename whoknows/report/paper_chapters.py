"""The report's chapters on the two papers."""

from collections.abc import Callable

import polars as pl

from whoknows.report import figures
from whoknows.report.exhibits import MRR, Chapter, Exhibit, dots, lines
from whoknows.report.findings import Findings

AUC, CHANGE = "AUC per person", "Change in AUC, paired"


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


def _sets(found: Findings) -> pl.DataFrame:
    filled = found.frames["sets"].drop_nulls("pairs")
    return filled.select(
        pl.format("D{}", "min_answers").alias("set"), pl.exclude("min_answers", "note")
    )


def _changes(frame: str) -> Callable[[Findings], pl.DataFrame]:
    return lambda found: found.rows(frame, metric="auc-change", part="test")


XIE = Chapter(
    "Xie et al.: expertise with IGLMS",
    "The questions are divided at random into thirds: one to learn from, one to choose settings on "
    "(validation) and one to test on. AUC is the chance that a test question which a person "
    "answered outscores one that they did not, averaged over people. Guessing gives 0.5. Figures "
    "show our method unless they say otherwise, and are numbered as in the paper.",
    ("iglms", "glms", "reglms", "lr", "lda"),
    [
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
            "The five models, as the paper prints them (Figure 2)",
            "Plain topic shares, answers’ scores as responses, unscaled profiles, and three rounds "
            "of imputation.",
            lambda found: found.as_printed().headline("worker_auc", "auc"),
            dots("model", AUC),
            "people",
        ),
        Exhibit(
            "The five models, with our departures",
            "The regressions get our skills, responses and intercepts too; lda keeps the topics "
            "alone. Where validation chose no imputation, iglms is glms.",
            lambda found: found.headline("worker_auc", "auc"),
            dots("model", AUC),
            "people",
        ),
        Exhibit(
            "Sensitivity to k and τ (Figure 3)",
            "Test AUC after one round that imputes k answers a question, each worth τ.",
            _sensitivity,
            lines("imputed", "series", "k", AUC),
        ),
        Exhibit(
            "Validation against test (Figure 4)",
            "Each dot is one choice of the penalty λ, or of k and τ.",
            _both_parts,
            lambda rows, name: figures.pairs(rows, ("Validation AUC", "Test AUC"), name),
        ),
        Exhibit(
            "Round by round (Figure 5)",
            "The change from round 0, which is GLMS.",
            lambda found: found.rows("by_round", metric="auc-change"),
            lines("round", "part", "Round of imputation", CHANGE),
        ),
        Exhibit(
            "The share of edges kept",
            "GLMS on graphs of the strongest pairs. The paper keeps 0.25.",
            lambda found: found.rows("edges_kept", metric="auc"),
            lines("edge_share", "model", "Share of pairs", AUC),
        ),
        Exhibit(
            "By a person’s number of answers",
            "Helping people with few answers is the paper’s purpose.",
            lambda found: found.rows("by_activity", variant=None),
            lines("subset", "model", "Answers in the training part", AUC),
        ),
        Exhibit(
            "Our departures from the paper",
            "GLMS with each departure switched off. Below zero, the departure helps.",
            _changes("departures"),
            dots("variant", CHANGE, zero=True),
        ),
        Exhibit(
            "Richer skills",
            "GLMS when the commonest tags join the skills of this run.",
            _changes("richer_skills"),
            dots("variant", CHANGE, zero=True),
        ),
    ],
)

LIU = Chapter(
    "Liu, Croft and Koll: language models",
    "A person’s profile is the text of the questions that they answered. One question of each "
    "person is held out, and everyone is ranked for it. The data set D5 holds the people who "
    "answered at least 5 questions, and so on.",
    ("ql", "rm", "cbdm", "bm25", "pagerank", "hits"),
    [
        Exhibit(
            "The data sets (Table 1)",
            "A pair is a question and one of its answerers. Query length is the mean count of "
            "words in a test question.",
            _sets,
            source="sets",
        ),
        Exhibit(
            "MRR by profile (Table 2)",
            "Query likelihood, with profiles of all of a person’s questions or of single ones, "
            "with their answers (qa) or without (q). They coincide where the source has no answer "
            "text.",
            lambda found: _held_out(found, ["ql"]),
            lines("set", "profile", "Data set", MRR),
            source="held_out",
        ),
        Exhibit(
            "MRR by model (Table 3)",
            "Profiles of all questions. BM25 is added, as are PageRank and HITS on the competition "
            "graph, which Xie et al. argue against.",
            lambda found: _held_out(found, ["ql", "rm", "cbdm", "bm25", "pagerank", "hits"]),
            lines("set", "model", "Data set", MRR),
        ),
        Exhibit(
            "With relevance widened by clustering",
            "The measure that the paper ends on: people who cluster with a real answerer count "
            "too. That also lifts a random order.",
            lambda found: _held_out(found, ["ql", "rm", "cbdm", "random"], "clustered"),
            lines("set", "model", "Data set", MRR),
        ),
    ],
)
