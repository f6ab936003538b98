"""Which questions need help. Digests, the Open page and `suggest` all go by this."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from whoknows.serving.catalogue import Catalogue
from whoknows.serving.names import PersonFinder, folded
from whoknows.settings.digest import CENTURY
from whoknows.settings.open import OpenSettings

# A category marks solutions if this share of its latest questions has one. A stray mark, such as
# one left by a trial, then reopens nothing.
MARKED_SHARE = 0.05
LATEST_QUESTIONS = 1000


def open_rows(
    catalogue: Catalogue, days: float, settings: OpenSettings, at: datetime | None = None
) -> np.ndarray:
    """Rows of the questions that are open `at` a moment and at most `days` old, oldest first.

    The moment is that of the newest post unless it is given. Later posts are not looked at, so
    history can be replayed.
    """
    at = at or catalogue.newest
    start = at - timedelta(days=min(days, CENTURY))
    first, stop = _between(catalogue.texts["created"], start, at)
    replies = (
        catalogue.replies[slice(*_between(catalogue.replies["created"], start, at))]
        .filter(pl.col("role") != "noise")
        .group_by("question")
        .agg(answered=(pl.col("role") == "answer").any(), last=pl.col("created").max())
    )
    has_gone_quiet = pl.col("last") <= at - timedelta(days=settings.quiet_days)
    marks_solutions = _category().is_in(_marking_solutions(catalogue.questions[:stop], at))
    questions = catalogue.questions[first:stop]
    return (
        questions.with_columns(question=pl.int_range(first, stop, dtype=pl.Int32))
        .join(replies, on="question", how="left", maintain_order="left")
        .filter(
            (pl.col("settled") > at).fill_null(True),
            ~pl.col("answered").fill_null(False) | (marks_solutions & has_gone_quiet),
            ~_never_routed(questions, settings),
        )["question"]
        .to_numpy()
    )


def in_subject(catalogue: Catalogue, rows: np.ndarray, name: str) -> np.ndarray:
    """Those of the rows that have this tag, or else this topic."""
    if tags := _spelt_like(pl.Series(list(catalogue.tags), dtype=pl.String), [name]):
        has_it = _has_any_tag(tags)
    else:
        names = _spelt_like(catalogue.topic_names, [name])
        has_it = pl.col("topic").is_in(catalogue.topic_names.is_in(names).arg_true().to_list())
    return rows[catalogue.questions[rows].select(has_it.fill_null(False)).to_series().to_numpy()]


def matching(catalogue: Catalogue, rows: np.ndarray, search: str) -> np.ndarray:
    """Those of the rows whose id this is, or whose title, excerpt or tags hold every word."""
    parts = "title", "excerpt", "category", pl.col("tags").list.join(" ")
    texts = catalogue.texts[rows].select(
        "id", text=pl.concat_str(parts, separator=" ", ignore_nulls=True)
    )
    words, wanted = folded(search).split(), search.strip().removeprefix("#")
    found = [
        id_ == wanted or all(map(folded(text).__contains__, words)) for id_, text in texts.rows()
    ]
    return rows[np.array(found, bool)]


def _between(times: pl.Series, start: datetime, stop: datetime) -> tuple[int, int]:
    return times.search_sorted(start, "left"), times.search_sorted(stop, "right")


def _category() -> pl.Expr:
    return pl.col("category").fill_null("")


def _marking_solutions(questions: pl.DataFrame, at: datetime) -> list[str]:
    marked = (pl.col("accepted") <= at).fill_null(False).mean() >= MARKED_SHARE
    categories = questions.tail(LATEST_QUESTIONS).group_by(_category()).agg(marked)
    return categories.filter("accepted")["category"].to_list()


def _never_routed(questions: pl.DataFrame, settings: OpenSettings) -> pl.Expr:
    askers = questions.select(id="asker_id", name="asker", handle="asker_handle")
    finder = PersonFinder(askers)
    rows = [row for author in settings.skip_authors for row in finder.everyone(author)]
    return pl.any_horizontal(
        pl.col("announcement") & settings.skip_announcements,
        _category().is_in(_spelt_like(questions["category"], settings.skip_categories)),
        _has_any_tag(_spelt_like(questions["tags"].explode(), settings.skip_tags)),
        pl.col("asker_id").is_in(askers["id"].gather(rows).implode()).fill_null(False),
    )


def _has_any_tag(tags: list[str]) -> pl.Expr:
    return pl.col("tags").list.eval(pl.element().is_in(tags)).list.any()


def _spelt_like(names: pl.Series, typed: tuple[str, ...] | list[str]) -> list[str]:
    """Those of the names that were typed, in any case and with spaces for hyphens."""
    wanted = {folded(name).replace("-", " ") for name in typed}
    distinct = names.drop_nulls().unique() if wanted else ()
    return [name for name in distinct if folded(name).replace("-", " ") in wanted]
