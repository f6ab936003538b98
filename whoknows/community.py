"""The tables that every source produces. Ids are strings, times are UTC, unknowns are null."""

from dataclasses import dataclass, field

import polars as pl

TIME = pl.Datetime("us", "UTC")
VOTE_KIND = pl.Enum(["up", "down", "accepted"])

QUESTIONS = pl.Schema(
    {
        "id": pl.String(),
        "asker_id": pl.String(),
        "created": TIME,
        "updated": TIME,
        "title": pl.String(),  # plain text
        "body": pl.String(),  # HTML, Markdown or plain text
        "tags": pl.List(pl.String),
        "score": pl.Int64(),
        "accepted_answer_id": pl.String(),
        "closed": pl.Boolean(),
        "url": pl.String(),
    }
)
ANSWERS = pl.Schema(
    {
        "id": pl.String(),
        "question_id": pl.String(),
        "author_id": pl.String(),
        "created": TIME,
        "updated": TIME,
        "body": pl.String(),
        "score": pl.Int64(),
        "by_bot": pl.Boolean(),  # such a reply leaves its question open, unless it is accepted
    }
)
PEOPLE = pl.Schema({"id": pl.String(), "name": pl.String(), "url": pl.String()})
# Votes on answers. One dated only by its day counts from the next midnight.
VOTES = pl.Schema({"post_id": pl.String(), "kind": VOTE_KIND, "at": TIME})

SCHEMAS = {"questions": QUESTIONS, "answers": ANSWERS, "people": PEOPLE, "votes": VOTES}


@dataclass(frozen=True)
class Community:
    """A community's history. Posts are ordered by `created`, then `id`.

    Ids are unique within a table and every answer's question is present. A post by a deleted or
    system user has a null owner; deleted, hidden and planted posts are absent.
    """

    questions: pl.DataFrame = field(default_factory=QUESTIONS.to_frame)
    answers: pl.DataFrame = field(default_factory=ANSWERS.to_frame)
    people: pl.DataFrame = field(default_factory=PEOPLE.to_frame)
    votes: pl.DataFrame = field(default_factory=VOTES.to_frame)


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame with exactly the schema's columns; those it lacks are null."""
    absent = [pl.lit(None).alias(name) for name in schema if name not in frame.columns]
    return frame.with_columns(absent).select(pl.col(n).cast(t) for n, t in schema.items())
