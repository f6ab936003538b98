"""The last steps that dumps and tables share: sifting rows, and making batches of them."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from whoknows.community import ANSWERS, COMMENTS, PEOPLE, QUESTIONS, VOTES, conform
from whoknows.sources.batch import Batch

POST_TYPES = {"1": "question", "2": "answer"}
VOTE_TYPES = {"1": "accepted", "2": "up", "3": "down"}

REPLACED = "replaced by a later row with its id"

IS_QUESTION = pl.col("kind") == "question"
# Why a post is left out. The first reason that holds is the one counted.
UNFIT = {
    "neither question nor answer": pl.col("kind") == "other",
    "deleted or hidden post": pl.col("hidden"),
    "planted post": pl.col("id").is_in(["1000000001", "1000000010"]) & pl.col("author").is_null(),
    "no id": pl.col("id").is_null(),
    "no readable time": pl.col("created").is_null(),
}


def sift(rows: pl.DataFrame, reasons: Mapping[str, pl.Expr], skipped: Counter[str]) -> pl.DataFrame:
    """The rows to which no reason applies. The others are counted in `skipped`."""
    why = pl.coalesce(pl.when(holds).then(pl.lit(reason)) for reason, holds in reasons.items())
    whys = rows.with_columns(why=why)["why"]
    skipped.update(dict(whys.drop_nulls().value_counts().rows()))
    return rows.filter(whys.is_null())


def post_batch(posts: pl.DataFrame) -> Batch:
    """From rows that have `kind`, `author`, `question_id` and the tables' other columns."""
    questions = posts.filter(IS_QUESTION).rename({"author": "asker_id"})
    replies = posts.rename({"author": "author_id"})
    return Batch(
        conform(questions, QUESTIONS),
        conform(replies.filter(kind="answer"), ANSWERS),
        comments=conform(replies.filter(kind="comment"), COMMENTS),
    )


def people_batch(people: pl.DataFrame) -> Batch:
    return Batch(people=conform(people, PEOPLE).drop_nulls(["id", "name"]))


def vote_batch(votes: pl.DataFrame) -> Batch:
    """From `post_id`, `at` and a dump's number for the `kind`. Other kinds of vote say nothing."""
    at = pl.col("at")
    votes = votes.with_columns(
        pl.col("kind").replace_strict(VOTE_TYPES, default=None),
        at=pl.when(at == at.dt.truncate("1d")).then(at.dt.offset_by("1d")).otherwise(at),
    )
    return Batch(votes=conform(votes, VOTES).drop_nulls())
