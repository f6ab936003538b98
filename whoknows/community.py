"""The tables that every source produces. Ids are strings, times are UTC, unknowns are null."""

from dataclasses import dataclass, field
from typing import Literal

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
        "category": pl.String(),  # the board, channel or queue; it may be among the tags too
        "pinned": pl.Boolean(),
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
# Whatever else is written in a thread: comments on its posts, and the asker's follow-ups.
COMMENTS = pl.Schema(
    {
        "id": pl.String(),
        "question_id": pl.String(),
        "author_id": pl.String(),
        "created": TIME,
        "body": pl.String(),
    }
)
PEOPLE = pl.Schema(
    {
        "id": pl.String(),
        "name": pl.String(),
        "handle": pl.String(),  # what follows the @ in a mention
        "url": pl.String(),
    }
)
# Votes on answers. One dated only by its day counts from the next midnight.
VOTES = pl.Schema({"post_id": pl.String(), "kind": VOTE_KIND, "at": TIME})

SCHEMAS = {
    "questions": QUESTIONS,
    "answers": ANSWERS,
    "people": PEOPLE,
    "votes": VOTES,
    "comments": COMMENTS,
}

# On a forum, volunteers answer. On a tracker or a help desk, answering is someone's job.
Kind = Literal["forum", "tracker"]


@dataclass(frozen=True)
class Community:
    """A community's history. Posts are ordered by `created`, then `id`.

    Ids are unique within a table and every reply's question is present. A post by a deleted or
    system user has a null owner; deleted, hidden and planted posts are absent.
    """

    questions: pl.DataFrame = field(default_factory=QUESTIONS.to_frame)
    answers: pl.DataFrame = field(default_factory=ANSWERS.to_frame)
    people: pl.DataFrame = field(default_factory=PEOPLE.to_frame)
    votes: pl.DataFrame = field(default_factory=VOTES.to_frame)
    comments: pl.DataFrame = field(default_factory=COMMENTS.to_frame)


def text_hash(posts: pl.DataFrame) -> pl.Series:
    """It changes when a post's words do. Stored tables hold it, so that bodies can stay on disk."""
    if "text_hash" in posts.columns:
        return posts["text_hash"]
    text = pl.struct(name for name in ("title", "body", "tags") if name in posts.columns)
    return posts.select(text_hash=text.hash()).to_series()


# A mention that the source has marked up may hold spaces. In a mail address, @ follows a letter.
# A bound on either length would make the search twenty times slower.
_MENTION = r">@[^<>@\n]+</(?:a|span)>|(?:^|[\s>(\[*])@\w[\w.-]*"


def mentions(posts: pl.DataFrame) -> pl.Series:
    """Each post's @mentions, as they are written. Stored tables hold these too."""
    if "mentions" in posts.columns:
        return posts["mentions"]
    return posts["body"].str.extract_all(_MENTION).alias("mentions")


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """The frame with exactly the schema's columns; those it lacks are null."""
    absent = [pl.lit(None).alias(name) for name in schema if name not in frame.columns]
    return frame.with_columns(absent).select(pl.col(n).cast(t) for n, t in schema.items())
