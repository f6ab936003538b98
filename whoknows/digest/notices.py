"""All that an operator should know of a community: of its runs, and of its volunteers."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache

from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import known_people, read_preferences, rows_named
from whoknows.storage.choices import read_choices
from whoknows.storage.files import now
from whoknows.storage.latest_read import latest_read
from whoknows.storage.parts import Damaged
from whoknows.storage.status import Notice, notices
from whoknows.storage.workspace import Home


def all_notices(home: Home) -> list[Notice]:
    return [*notices(home), *volunteer_notices(home)]


def volunteer_notices(home: Home) -> Iterator[Notice]:
    try:
        read_choices(home)
        if unmatched := unmatched_opt_outs(home):
            edited = datetime.fromtimestamp(home.preferences_file.stat().st_mtime, UTC)
            yield from (Notice(edited.isoformat(timespec="seconds"), t, False) for t in unmatched)
    except Damaged:
        pass  # `status` says so of the model
    except WhoknowsError as error:
        yield Notice(now(), f"Nobody is named or asked until this is mended. {error}", True)


def unmatched_opt_outs(home: Home) -> list[str]:
    names, read = read_preferences(home.preferences_file).opt_outs, latest_read(home)
    return _unmatched(home, tuple(names), read.tables) if names and read else []


@lru_cache(16)  # a server asks on every page
def _unmatched(home: Home, names: tuple[str, ...], tables: str) -> list[str]:
    return [
        f"The opt-out {name!r} matches nobody, so it protects nobody. Check its spelling in "
        f"{home.preferences_file.name}, or give the person's id."
        for name, rows in rows_named(home, known_people(home)).opt_outs.items()
        if not rows
    ]
