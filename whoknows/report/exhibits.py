"""What the study's report is made of, and its chapter on subjects."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
from matplotlib.figure import Figure

from whoknows.report import figures
from whoknows.report.findings import Findings
from whoknows.serving.subjects import worth_plotting

MRR = "MRR"


@dataclass(frozen=True)
class Exhibit:
    """`pick` gives one community's rows. They are drawn if there is a `draw`, and else listed."""

    title: str
    caption: str
    pick: Callable[[Findings], pl.DataFrame]
    draw: Callable[[pl.DataFrame, str], Figure] | None = None
    cases: str | None = None  # what the rows' `cases` count, if the reader is told how many
    source: str | None = None  # the frame whose notes say why rows are missing


@dataclass(frozen=True)
class Chapter:
    title: str
    introduction: str
    models: tuple[str, ...]  # those that it explains
    exhibits: list[Exhibit]


def dots(label: str, measure: str, zero: bool = False) -> Callable[[pl.DataFrame, str], Figure]:
    return lambda rows, name: figures.intervals(rows.to_dicts(), label, measure, name, zero)


def lines(x: str, series: str, *labels: str) -> Callable[[pl.DataFrame, str], Figure]:
    return lambda rows, name: figures.lines(rows, x, series, labels, name)


def _subjects(found: Findings, kept: pl.Expr, count: int) -> pl.DataFrame:
    columns = "kind", "name", "questions", "unanswered", "top_share", "leaders"
    return found.frames["subjects"].filter(kept).select(columns).head(count)


def _gap_points(found: Findings) -> pl.DataFrame:
    tags = worth_plotting(found.frames["subjects"], "tag")
    return tags if tags.height else worth_plotting(found.frames["subjects"], "topic")


SUBJECTS = Chapter(
    "Subjects and gaps",
    "Where questions go unanswered, and where the answers rest on one person.",
    (),
    [
        Exhibit(
            "Gaps",
            "Tags, or topics where there are none, over the last year or 1,000 questions, "
            "whichever is longer. Larger dots had more questions.",
            _gap_points,
            figures.gaps,
        ),
        Exhibit(
            "Where help is missing",
            "The busiest subjects whose unanswered share is clearly above the community’s, or "
            "where one person wrote half of the answers (top share).",
            lambda found: _subjects(found, pl.col("neglected") | pl.col("fragile"), 15),
        ),
        Exhibit(
            "Topics and their leading people",
            "The busiest topics by their top words, with each leader’s answers in that time. "
            "subjects.csv has them all.",
            lambda found: _subjects(found, pl.col("kind") == "topic", 15).drop("kind"),
        ),
    ],
)
