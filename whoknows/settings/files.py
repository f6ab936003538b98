"""How files are found and read."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from whoknows.settings.section import Section

Column = Literal[
    "id", "thread", "parent", "kind", "author", "author_name", "asker", "answerer", "answerer_name",
    "created", "updated", "answered", "title", "body", "answer", "tags", "category", "score",
    "accepted_answer_id", "accepted", "closed", "status", "deleted", "hidden", "public", "url",
]  # fmt: skip


class SourceSettings(Section):
    url: str | None = Field(
        None,
        pattern=r"^https?://[^\s/]+\S*$",
        description="The site's address, for links to questions (`URL/q/ID`) and people "
        "(`URL/users/ID`). A dump named after its site needs none.",
    )
    columns: dict[Column, str | tuple[str, ...]] = Field(
        default_factory=dict,
        description="A table's own name, or names, for each column that is not recognised, "
        'as in `{answerer = "Handled by"}`. An empty name leaves that column out.',
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 01/02/2024 in a table where no other date settles it."
    )
    timezone: str = Field(
        "UTC", description="The zone of a table's times that name none, such as `Europe/Berlin`."
    )
    encoding: str = Field(
        "utf-8", description="The encoding of CSV and JSON files, such as `cp1252` or `utf-16`."
    )
    max_unpacked_gb: float = Field(
        500, gt=0, description="An archive is refused once this much of it has been unpacked."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, OSError, ValueError):
            raise ValueError("use a zone's name, such as Europe/Berlin") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError("use an encoding's name, such as cp1252 or utf-16") from None
        return name
