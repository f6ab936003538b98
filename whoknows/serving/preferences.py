"""What people want, as the operator writes it: opt-outs, away dates, caps, topics and addresses."""

import tomllib
from collections import defaultdict
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import polars as pl
from pydantic import Field, StringConstraints, ValidationError, model_validator

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.serving.names import PersonFinder, folded
from whoknows.settings.digest import MOST_REQUESTS
from whoknows.settings.section import Section
from whoknows.storage.latest_read import latest_read
from whoknows.storage.named import Named, remember
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home

MOST_BYTES = 20_000_000
_AWAY = "Write away = [{ from = 2030-07-01, until = 2030-07-14 }]."
_HEADING = 'Start each person with a line such as [people."Ada L."].'

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Away(Section):
    """Both days are included."""

    start: date = Field(date.min, alias="from")
    until: date

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.until < self.start:
            raise ValueError("`until` is before `from`")
        return self


class Person(Section):
    opt_out: bool = False
    away: tuple[Away, ...] = ()
    cap: int | None = Field(None, ge=0, le=MOST_REQUESTS, strict=True)
    per_week: int | None = Field(None, ge=0, le=MOST_REQUESTS, strict=True)
    topics: tuple[Word, ...] = ()
    not_topics: tuple[Word, ...] = ()
    send_to: Word | None = Field(None, repr=False)
    private: bool | None = None  # whether only they read that address, where it does not tell

    def is_away(self, day: date) -> bool:
        return any(spell.start <= day <= spell.until for spell in self.away)


class Preferences(Section):
    """People are given by id, handle or name."""

    opt_out: tuple[Word, ...] = ()
    send_to: Word | None = Field(None, repr=False)
    people: dict[Word, Person] = Field(default_factory=dict)

    @property
    def opt_outs(self) -> list[str]:
        return [*self.opt_out, *(key for key, person in self.people.items() if person.opt_out)]


class Rows(NamedTuple):
    """For each name in the preferences, the people whom it matches or has ever matched."""

    opt_outs: dict[str, list[int]]  # everyone who could be meant
    entries: dict[str, list[int]]  # of the others; several rows are namesakes


_NONE = Preferences.model_construct()


def rows_named(home: Home, people: pl.DataFrame) -> Rows:
    """`people` has `id`, `name` and perhaps `handle`."""
    preferences, named = read_preferences(home.preferences_file), Named.read(home)
    finder = PersonFinder(people)
    row_of = {id_: row for row, id_ in enumerate(people["id"].to_list())}

    def rows(name: str, found: list[int]) -> list[int]:
        return sorted({*found, *(row_of[id_] for id_ in named[folded(name)] if id_ in row_of)})

    opt_outs = {name: rows(name, finder.everyone(name)) for name in preferences.opt_outs}
    others = (name for name in preferences.people if name not in opt_outs)
    return Rows(opt_outs, {name: rows(name, finder.closest(name)) for name in others})


def remember_names(home: Home) -> None:
    """Note whom the names match in the latest read. A faulty file is for `status` to report."""
    with suppress(WhoknowsError):
        preferences = read_preferences(home.preferences_file)
        if preferences.opt_out or preferences.people:
            people = known_people(home)
            matches: dict[str, list[str]] = defaultdict(list)
            for name, rows in chain(*(part.items() for part in rows_named(home, people))):
                matches[folded(name)] += people["id"].gather(rows).to_list()
            remember(home, matches)


def known_people(home: Home) -> pl.DataFrame:
    """The `id`, `name` and `handle` of all who are in the latest read, answerers or not."""
    if (read := latest_read(home)) is None:
        raise WhoknowsError(f"The source of {home.name} has not been read. Run `whoknows run`.")
    tables = home.workspace.artifacts.named(read.tables).load(Tables)
    columns = {"people": "id", "answers": "author_id", "questions": "asker_id"}
    ids = pl.concat(tables.scan(name).select(id=column) for name, column in columns.items())
    people = tables.scan("people").select("id", "name", "handle")
    return ids.drop_nulls().unique().join(people, on="id", how="left").sort("id").collect()


def read_preferences(path: Path) -> Preferences:
    """No file means no preferences. A file that cannot be understood is an error."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return _NONE
        raise WhoknowsError(f"{path} cannot be read: {error.strerror}. Mend it.") from None
    if len(content) > MOST_BYTES:
        raise WhoknowsError(f"{path} is larger than {MOST_BYTES:,} bytes. Shorten it.")
    return _parse(path, content)


@lru_cache(8)  # by content, since two edits can share a size and a modification time
def _parse(path: Path, content: bytes) -> Preferences:
    try:
        return Preferences.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise WhoknowsError(f"In {path}, {_explain(error.errors()[0])}") from None
    except (ValueError, RecursionError) as error:
        raise WhoknowsError(f"{path} is not valid TOML in UTF-8: {error}. Mend it.") from None


def _explain(problem: Any) -> str:
    """It never repeats the value, which may be a secret address."""
    place = problem["loc"]
    name = ".".join(map(str, place))
    if problem["type"] == "extra_forbidden":
        section: Any = {1: Preferences, 3: Person}.get(len(place), Away)
        keys = [field.alias or key for key, field in section.model_fields.items()]
        is_table = isinstance(problem["input"], dict)  # such as [Ada] or [people.ada.l]
        return (
            f"{name} is not a known key. {_HEADING if is_table else did_you_mean(place[-1], keys)}"
        )
    if "away" in place[2:]:
        cause = f": {problem['ctx']['error']}" if problem["type"] == "value_error" else ""
        return f"{name} is not valid{cause}. {_AWAY}"
    if problem["type"] == "tuple_type":
        return f'{name} must be a list. Write {place[-1]} = ["one", "another"].'
    if problem["type"] in ("model_type", "dict_type"):
        return f"{name} must be a table. {_HEADING}"
    reason = problem["msg"]
    return f"{name} is not valid: {reason[0].lower()}{reason[1:]}. Mend it."
