"""The rows that every reader of exports makes: one a post, with its body waiting elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from whoknows.community import TIME, conform
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.links import Links
from whoknows.sources.reading import TableReading

BATCH_CHARACTERS = 4_000_000

# What a reply is to its source. Without resolvers, only the first that a source has are answers.
ANSWER, COMMENT, BESIDE_QUESTION, RESOLVER = range(4)

PRIVATE = "private or hidden post"  # replies to such a post are private too
IN_PRIVATE_CHANNEL = "in a private channel or a direct message"
BY_BOT = "written by a bot"

POSTS = pl.Schema(
    {
        "place": pl.String(),  # its file and line
        "row_number": pl.UInt32(),  # in a Parquet file, for which `place` has no line
        "version": pl.UInt64(),  # the same for a ticket and those who resolved it
        "id": pl.String(),
        "thread": pl.String(),
        "parent": pl.String(),
        "position": pl.Int64(),
        "kind": pl.String(),  # question, answer or other; null if only its thread can tell
        "trust": pl.Int8(),
        "author": pl.String(),
        "author_is_id": pl.Boolean(),
        "author_name": pl.String(),
        "author_handle": pl.String(),
        "created": TIME,
        "updated": TIME,
        "title": pl.String(),
        "body_slot": pl.Int64(),
        "body_hash": pl.Int64(),
        "escaped": pl.Boolean(),
        "tags": pl.List(pl.String),
        "category": pl.String(),
        "pinned": pl.Boolean(),
        "score": pl.Int64(),
        "url": pl.String(),
        "accepted_answer_id": pl.String(),
        "accepted": pl.Boolean(),
        "closed": pl.Boolean(),
        "status": pl.String(),
        "resolution": pl.String(),
        "left_out": pl.String(),  # why
        "marked_public": pl.Boolean(),  # false where the column that says so is blank
    }
)


@dataclass
class Gathered:
    """All that one reader made of an export, before its posts are linked."""

    format: str
    posts: pl.DataFrame
    people: pl.DataFrame
    links: Links
    is_tracker: bool
    has_resolvers: bool
    files: int
    tables: list[TableReading]
    notes: list[str]
    votes: list[Batch] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    guessed_authors: list[str] = field(default_factory=list)  # as settings that would confirm them
    with_words: Callable[[pl.DataFrame], pl.DataFrame] = lambda posts: posts  # tidies each `body`

    def take_posts(self) -> pl.DataFrame:
        """They are no longer held here, so that their memory is freed once they are copied."""
        posts, self.posts = self.posts, self.posts.clear()
        return posts


def as_posts(rows: pl.DataFrame) -> pl.DataFrame:
    flags = pl.col("author_is_id", "escaped", "accepted", "closed")
    title = values.one_line(pl.col("title"))
    return conform(rows, POSTS).with_columns(flags.fill_null(False), title)
