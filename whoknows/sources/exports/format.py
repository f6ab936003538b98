"""What a known format is made of. Each module in `formats/` holds one, named FORMAT."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.links import Links
from whoknows.sources.reading import TableReading

# What a record is: a JSON object, a row as {column: its cells}, or an email.message.Message.
Filetype = Literal["json", "table", "mail"]

# As a replacement for a pattern whose first group is the person's id. It is no word of the post.
MENTION = '<a class="mention">@${1}</a>'

_BOT = re.compile(r"(.*[\W_])?(ro)?bot\]?|githubbot|hudson|jenkins", re.I)


@dataclass(frozen=True)
class TableFormat:
    """A product whose export is a table, or JSON that flattens to one. The general reader reads it.

    Columns are listed with commas between them, best first; `a.b` is `b` inside the object `a`.
    """

    name: str
    signs: Sequence[str]  # a table is this product's if it has all the columns of one of these
    columns: Mapping[str, str]  # for these fields, in place of the general reader's names
    first_filled: Sequence[str] = ()  # fields that each row takes from the best column it fills
    statuses: Mapping[str, str] = field(default_factory=dict)  # the usual word for each of its own
    links: Links = field(default_factory=Links)


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str | None = None
    handle: str | None = None
    url: str | None = None
    is_bot: bool = False


@dataclass(frozen=True, slots=True)
class Post:
    """A question or a reply. Times are text, in any spelling that a table may use."""

    # A `message` is its thread's question if it comes first, and otherwise a reply.
    kind: Literal["question", "reply", "message"]
    thread: str | None  # the question's id
    author: Person | None
    created: str | None
    body: str | None
    id: str | None = None  # of a reply or a message
    updated: str | None = None
    title: str | None = None
    tags: Sequence[str] = ()
    category: str | None = None
    pinned: bool | None = None
    score: int | None = None
    url: str | None = None
    accepted: bool = False
    closed: bool = False
    status: str | None = None
    resolution: str | None = None
    resolvers: Sequence[Person] = ()  # those who answered the ticket, if it has been resolved
    resolved: str | None = None  # when
    left_out: str | None = None  # why


class Format:
    """A product whose export takes code to read. One instance reads all the files of a source."""

    name: str
    filetype: Filetype
    is_tracker = False  # whether answering is someone's job, even where replies are the answers
    has_resolvers = False  # whether its questions are tickets, which someone resolves
    links = Links()

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        self.settings = settings
        self.site = site  # its address with no last slash, if the user gave one
        self.notes: dict[str, None] = {}  # what the user should know
        self.tables: list[TableReading] = []  # for a format that has columns

    def recognises(self, file: PurePath, record: Any) -> bool:
        """Whether a file is in this format, judging by one of its first records."""
        raise NotImplementedError

    def read(self, file: PurePath, record: Any) -> Iterator[Post | Person]:
        raise NotImplementedError

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The rows of all the posts, changed by what only the whole export can tell."""
        return posts

    def words(self, body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
        """Bodies without the product's markup, and replies without what they quote."""
        return body


def is_named_as_bot(name: str | None) -> bool:
    """For products that do not mark every bot."""
    return bool(name and _BOT.fullmatch(name))


def replaced(text: pl.Expr, replacements: Mapping[str, str]) -> pl.Expr:
    for pattern, replacement in replacements.items():
        text = text.str.replace_all(pattern, replacement)
    return text
