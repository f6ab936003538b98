"""The questions that users hand in, checked and shaped like the community's own."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl
from pydantic import Field, ValidationError, field_validator

from whoknows.community import QUESTIONS, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.section import Section

MAX_TOP = 100
MAX_TITLE = 10_000
MAX_BODY = 1_000_000
MAX_TAGS = 100


class BadRequest(WhoknowsError):
    """The fault is in what was asked, and not in the workspace."""


class Question(Section):
    """A new question. Fields beyond these are ignored."""

    # A bound makes pydantic read each string, and so refuse the half emoji that JSON can spell.
    model_config = Section.model_config | {"extra": "ignore", "str_min_length": 0}

    id: str | None = Field(None, description="Given back with the reply.")
    title: str = Field(max_length=MAX_TITLE)
    body: str | None = Field(None, max_length=MAX_BODY, description="HTML, Markdown or plain text.")
    tags: list[str] = Field([], max_length=MAX_TAGS, description="As the community spells them.")
    asker_id: str | None = Field(None, description="This person is never proposed.")
    created: datetime | None = Field(
        None,
        gt=datetime(1000, 1, 1),
        lt=datetime(9000, 1, 1),
        description="UTC, unless it names a zone.",
    )

    @field_validator("asker_id", mode="before")
    @classmethod
    def _as_in_the_history(cls, id_: Any) -> Any:
        """A table with gaps in a column of ids exports 12 as 12.0."""
        if isinstance(id_, float) and id_.is_integer():
            return int(id_)
        return id_.strip() if isinstance(id_, str) else id_

    @field_validator("tags", mode="before")
    @classmethod
    def _as_list(cls, tags: Any) -> Any:
        """One string may hold several, as in a file: `<a><b>` or `a|b`."""
        if isinstance(tags, str):
            return re.findall("[^<>|;]+", tags)
        return [] if tags is None else tags

    @field_validator("tags")
    @classmethod
    def _one_each(cls, tags: list[str]) -> list[str]:
        """People type `docker, linux` where one tag is expected."""
        tags = [tag for text in tags for tag in map(str.strip, text.split(",")) if tag]
        if len(tags) > MAX_TAGS:
            raise ValueError(f"Give at most {MAX_TAGS} tags")
        return tags

    @field_validator("created")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


def questions_from(given: pl.DataFrame | Iterable[Mapping[str, Any] | Question]) -> pl.DataFrame:
    rows = given.to_dicts() if isinstance(given, pl.DataFrame) else list(given)
    questions = [
        _checked(row, f"question {number}" if len(rows) > 1 else "the question").model_dump()
        for number, row in enumerate(rows, 1)
    ]
    schema = {name: QUESTIONS[name] for name in Question.model_fields}
    return conform(pl.DataFrame(questions, schema=schema), QUESTIONS)


def _checked(row: Mapping[str, Any] | Question, which: str) -> Question:
    try:
        return Question.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        field, reason = (*problem["loc"], "form")[0], problem["msg"].removeprefix("Value error, ")
        raise BadRequest(f"Check the {field} of {which}. {reason}.") from None
