"""The rows that every reader of exports makes: one a post, with its body waiting on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from whoknows.community import TIME, conform
from whoknows.sources import values
from whoknows.sources.batch import Batch
from whoknows.sources.links import Links
from whoknows.sources.reading import TableReading
from whoknows.sources.spill import Spill
from whoknows.work import blocks

BATCH_ROWS = 50_000
BATCH_CHARACTERS = 4_000_000

# What a reply is to its source. Without resolvers, only the first that a source has are answers.
ANSWER, COMMENT, BESIDE_QUESTION, RESOLVER = range(4)

PRIVATE = "private or hidden post"  # replies to such a post are private too
IN_PRIVATE_CHANNEL = "in a private channel or a direct message"
BY_BOT = "written by a bot"

POSTS = pl.Schema(
    {
        "place": pl.String(),  # its file and line
        "version": pl.String(),  # the same for a ticket and those who resolved it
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


@dataclass(frozen=True)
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
    words: Callable[[pl.Expr, pl.Expr], pl.Expr] = lambda body, is_reply: body


def as_posts(rows: pl.DataFrame) -> pl.DataFrame:
    flags = pl.col("author_is_id", "escaped", "accepted", "closed")
    title = values.one_line(pl.col("title"))
    return conform(rows, POSTS).with_columns(flags.fill_null(False), title)


def compacted(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy, as the strings of a slice would keep the whole batch's text alive."""
    return pl.read_ipc(rows.write_ipc(None).getvalue())


class Bodies:
    """Long texts on disk, each in a numbered slot."""

    def __init__(self, folder: Path) -> None:
        self._spill = Spill(folder, pl.Schema({"slot": pl.Int64(), "text": pl.String()}))
        self._count = 0

    def put(self, texts: pl.Series, places: pl.Series, field: str = "body") -> pl.DataFrame:
        """The slot and the hash of each text, as FIELD_slot and FIELD_hash; null for a null."""
        if len(huge := places.filter(texts.str.len_bytes() > values.MAX_POST_MB * 1e6)):
            raise values.too_long(huge[0])
        has_text = pl.col("text").is_not_null()
        rows = texts.to_frame("text").with_columns(
            slot=pl.when(has_text).then(pl.int_range(len(texts)) + self._count),
            hash=pl.when(has_text).then(pl.col("text").hash().reinterpret(signed=True)),
        )
        self._count += len(texts)
        self._spill.append(rows.select("slot", "text").drop_nulls())
        return rows.select(pl.col("slot", "hash").name.prefix(f"{field}_"))

    def joined_to(self, posts: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The posts with their `body`, a part at a time and in no particular order."""
        bare = posts.filter(pl.col("body_slot").is_null()).with_columns(
            body=pl.lit(None, pl.String)
        )
        for block in blocks(len(bare), BATCH_ROWS):
            yield bare[block]
        posts = posts.drop_nulls("body_slot").sort("body_slot", maintain_order=True)
        for texts in self._spill:
            slots, wanted = texts["slot"], posts["body_slot"]
            rows = posts[wanted.search_sorted(slots[0]) : wanted.search_sorted(slots[-1] + 1)]
            rows = rows.join(texts, left_on="body_slot", right_on="slot", maintain_order="left")
            text = rows["text"]
            if rows["escaped"].any():
                text = values.unescaped(text).zip_with(rows["escaped"], text)
            yield rows.drop("text").with_columns(body=values.prose(pl.lit(text)))
