"""The questions that users hand in, checked and shaped like the community's own."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl
from pydantic import Field, ValidationError, field_validator

from whoknows.community import QUESTIONS
from whoknows.errors import WhoknowsError
from whoknows.settings.section import Section
from whoknows.sources.tags import listed_tags
from whoknows.sources.values import identifier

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
    asker_id: str | None = Field(
        None, description="An id, a handle or a name. They are never proposed."
    )
    created: datetime | None = Field(
        None,
        gt=datetime(1000, 1, 1),
        lt=datetime(9000, 1, 1),
        description="UTC, unless it names a zone.",
    )

    @field_validator("tags", mode="before")
    @classmethod
    def _as_list(cls, tags: Any) -> Any:
        return [tags] if isinstance(tags, str) else [] if tags is None else tags

    @field_validator("tags")
    @classmethod
    def _one_each(cls, tags: list[str]) -> list[str]:
        """One string may hold several, as in a file: `docker, linux` or `<docker><linux>`."""
        tags = [tag for text in tags for tag in listed_tags(text)]
        if len(tags) > MAX_TAGS:
            raise ValueError(f"Give at most {MAX_TAGS} tags")
        return tags

    @field_validator("created")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


_SCHEMA = {name: QUESTIONS[name] for name in Question.model_fields}
_DIGIT = re.compile(r"\d")


def checked(given: pl.DataFrame | Iterable[Mapping[str, Any] | Question]) -> list[dict[str, Any]]:
    """Each question's fields. An asker's id is read as it is in a file, where 12.0 is 12."""
    rows = given.to_dicts() if isinstance(given, pl.DataFrame) else list(given)
    questions = [
        dict(vars(_checked(row, f"question {number}" if len(rows) > 1 else "the question")))
        for number, row in enumerate(rows, 1)
    ]
    askers = [(question["asker_id"] or "").strip() for question in questions]
    if any(_DIGIT.search(asker) and not asker.isalnum() for asker in askers):
        askers = pl.select(identifier(pl.lit(pl.Series(askers)))).to_series().to_list()
    return [one | {"asker_id": asker or None} for one, asker in zip(questions, askers, strict=True)]


def as_table(questions: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series(name, [one[name] for one in questions], kind) for name, kind in _SCHEMA.items()]
    )


def _checked(row: Mapping[str, Any] | Question, which: str) -> Question:
    try:
        return Question.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        field, reason = (*problem["loc"], "form")[0], problem["msg"].removeprefix("Value error, ")
        raise BadRequest(f"Check the {field} of {which}. {reason}.") from None
