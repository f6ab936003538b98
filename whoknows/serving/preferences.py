"""What people want: the one file of opt-outs, away dates, caps, topics and addresses."""

import tomllib
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import Field, StringConstraints, ValidationError, model_validator

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings.section import Section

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
    cap: int | None = Field(None, ge=0, le=1000, strict=True)
    topics: tuple[Word, ...] = ()
    not_topics: tuple[Word, ...] = ()
    send_to: Word | None = Field(None, repr=False)

    def is_away(self, day: date) -> bool:
        return any(spell.start <= day <= spell.until for spell in self.away)


class Preferences(Section):
    """People are given by id, or by name in any letter case."""

    opt_out: tuple[Word, ...] = ()
    send_to: Word | None = Field(None, repr=False)
    people: dict[Word, Person] = Field(default_factory=dict)

    def opted_out(self, people: pl.DataFrame) -> np.ndarray:
        """Per row of `people`, which has id and name. A name opts out everyone who bears it."""
        return self._opt_outs.among(people)

    @cached_property
    def _opt_outs(self) -> "_OptOuts":
        entries = (key for key, person in self.people.items() if person.opt_out)
        return _OptOuts([*self.opt_out, *entries])


class _OptOuts:
    """Remembers its last answer, as a server asks about the same people on every request."""

    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self._last: tuple[pl.DataFrame | None, np.ndarray] = None, np.zeros(0, bool)

    def among(self, people: pl.DataFrame) -> np.ndarray:
        if not self._keys:
            return np.zeros(people.height, bool)
        asked_about, matches = self._last
        if asked_about is not people:
            keys = folded(pl.Series(self._keys)).implode()
            named = folded(people["id"]).is_in(keys) | folded(people["name"]).is_in(keys)
            matches = named.fill_null(False).to_numpy()
            self._last = people, matches
        return matches.copy()


_NONE = Preferences.model_construct()


def folded(names: pl.Series) -> pl.Series:
    """Names as they are compared: without a mention's @, or unseen marks that were pasted along.

    Going through upper case makes ß equal to SS.
    """
    cased = names.cast(pl.String).str.normalize("NFKC").str.to_uppercase().str.to_lowercase()
    seen = cased.str.replace_all(r"\p{Cf}", "").str.replace_all(r"\s+", " ")
    return seen.str.strip_chars().str.strip_prefix("@")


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
