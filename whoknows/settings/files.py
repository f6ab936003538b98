"""How files are found and read."""

import codecs
import re
from contextlib import suppress
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from whoknows.settings.section import Section

Column = Literal[
    "id", "thread", "parent", "kind", "author", "author_name", "asker", "asker_name", "answerer",
    "answerer_name", "created", "clock", "updated", "answered", "title", "body", "answer", "tags",
    "category", "score", "accepted_answer_id", "accepted", "closed", "status", "deleted", "hidden",
    "public", "url", "author_handle", "resolution", "pinned",
]  # fmt: skip


class SourceSettings(Section):
    url: str | None = Field(
        None,
        description="The site's address, for links to questions and people, or a question's "
        "whole address with `{id}` in it. A dump named after its site needs none.",
    )
    columns: dict[Column, str | tuple[str, ...]] = Field(
        default_factory=dict,
        description="A table's own name, or names, for each column that is not recognised, "
        'as in `{answerer = "Handled by"}`. An empty name leaves that column out.',
    )
    ignore: tuple[str, ...] = Field(
        (), description="Columns and nested lists that look like replies, but are to stay unread."
    )
    answered_by: Literal["resolver", "replies"] | None = Field(
        None,
        description="Who answered a ticket: its `resolver`, or the authors of its `replies`. "
        "If unset, it is the resolver wherever resolved tickets usually name one.",
    )
    resolved: tuple[str, ...] = Field(
        (),
        description="The statuses or resolutions that count as resolved, in place of the usual "
        'ones, as in `["Fixed", "Shipped"]`.',
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 01/02/2024 in a table where no other date settles it."
    )
    timezone: str = Field(
        "UTC", description="The zone of a table's times that name none, such as `Europe/Berlin`."
    )
    encoding: str = Field(
        "utf-8", description="The encoding of CSV and TSV files, such as `cp1252` or `utf-16`."
    )
    quotes: Literal["doubled", "backslash", "none"] = Field(
        "doubled",
        description="How CSV and TSV files write a quote in text: `doubled` as spreadsheets do, "
        "after a `backslash` as Spark does, or as it is where `none` of the cells are quoted.",
    )
    max_unpacked_gb: float = Field(
        500, gt=0, description="An archive is refused once this much of it has been unpacked."
    )

    @field_validator("ignore", "resolved", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str | int) else names

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise ValueError("use a whole address, such as https://forum.example.org")
        return url

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        with suppress(KeyError, OSError, ValueError):
            if name[:1].isupper():  # `localtime` is a file among the zones, but polars lacks it
                return ZoneInfo(name).key
        raise ValueError("use a zone's name, such as Europe/Berlin")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("use an encoding's name, such as cp1252 or utf-16") from None
        return codecs.lookup(name).name
