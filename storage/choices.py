"""What volunteers have chosen on their own pages: `choices.json` in a community's state."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from whoknows.errors import WhoknowsError
from whoknows.storage.files import locked
from whoknows.storage.workspace import Home, read_json, write_json

VERSION = 1


@dataclass(frozen=True)
class Choices:
    """One person's."""

    opt_out: bool = False
    stopped: datetime | None = None  # when they last opted out
    away: tuple[date, date] | None = None  # both days are included
    per_week: int | None = None
    topics: tuple[str, ...] = ()
    not_topics: tuple[str, ...] = ()
    revocations: int = 0  # a link to their page works only until this changes


_BY_PERSON = TypeAdapter(dict[str, Choices])


def read_choices(home: Home) -> dict[str, Choices]:
    """By user id. A damaged file is an error, since it may hold opt-outs."""
    path = home.choices_file
    return read_json(path, lambda stored: _parse(path, stored)) if path.exists() else {}


def choose(home: Home, user_id: str, **changes: Any) -> None:
    with locked(home.state / ".choices.lock"):
        people = read_choices(home)
        people[user_id] = replace(people.get(user_id, Choices()), **changes)
        stored = _BY_PERSON.dump_python(people, mode="json", exclude_defaults=True)
        write_json(home.choices_file, {"version": VERSION, "people": stored})


def _parse(path: Path, stored: dict[str, Any]) -> dict[str, Choices]:
    if stored["version"] > VERSION:
        raise WhoknowsError(f"{path} was written by a newer whoknows. Upgrade whoknows.")
    return _BY_PERSON.validate_python(stored["people"])
