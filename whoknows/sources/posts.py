"""The last steps that dumps and tables share: sifting rows, and making batches of them."""

import polars as pl

from whoknows.community import ANSWERS, COMMENTS, PEOPLE, QUESTIONS, VOTES, conform
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.frames import where

POST_TYPES = {"1": "question", "2": "answer"}
VOTE_TYPES = {"1": "accepted", "2": "up", "3": "down"}

REPLACED = "replaced by a later row with its id"
DELETED = "deleted or hidden post"

IS_QUESTION = pl.col("kind") == "question"
_IS_PLANTED = pl.col("id").is_in(["1000000001", "1000000010"]) & pl.col("author").is_null()
# Why a post is left out, or null. Its reader may have given a reason already.
UNFIT = pl.coalesce(
    pl.when(pl.col("kind") == "other").then(pl.lit("neither question nor answer")),
    pl.col("left_out"),
    pl.when(_IS_PLANTED).then(pl.lit("planted post")),
    pl.when(IS_QUESTION, pl.col("id").is_null()).then(pl.lit("no id")),
    pl.when(pl.col("created").is_null()).then(pl.lit("no readable time")),
)


def post_batch(posts: pl.DataFrame) -> Batch:
    """From rows that have `kind`, `author`, `question_id` and the tables' other columns."""

    def of_kind(kind: str, owner: str, schema: pl.Schema) -> pl.DataFrame:
        rows = posts.rename({"author": owner})
        return conform(where(rows, pl.col("kind") == kind, *schema.keys() & rows.columns), schema)

    return Batch(
        of_kind("question", "asker_id", QUESTIONS),
        of_kind("answer", "author_id", ANSWERS),
        comments=of_kind("comment", "author_id", COMMENTS),
    )


def people_batch(people: pl.DataFrame) -> Batch:
    """A mail address may be a person's id, but never their name or handle."""
    shown = (values.without_address(pl.col(column)) for column in ("name", "handle"))
    return Batch(people=conform(people, PEOPLE).drop_nulls("id").with_columns(shown))


def vote_batch(votes: pl.DataFrame) -> Batch:
    """From `post_id`, `at` and a dump's number for the `kind`. Other kinds of vote say nothing."""
    at = pl.col("at")
    votes = votes.with_columns(
        pl.col("kind").replace_strict(VOTE_TYPES, default=None),
        at=pl.when(at == at.dt.truncate("1d")).then(at.dt.offset_by("1d")).otherwise(at),
    )
    return Batch(votes=conform(votes, VOTES).drop_nulls())
