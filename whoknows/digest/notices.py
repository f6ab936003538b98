"""All that an operator should know of a community: of its runs, and of its volunteers."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import known_people, read_preferences, rows_named
from whoknows.settings.loading import load_settings
from whoknows.storage.asked import Record
from whoknows.storage.choices import read_choices
from whoknows.storage.files import now
from whoknows.storage.latest_read import latest_read
from whoknows.storage.parts import Damaged
from whoknows.storage.status import Notice, notices
from whoknows.storage.workspace import Home


def all_notices(home: Home) -> list[Notice]:
    return [*notices(home), *volunteer_notices(home)]


def volunteer_notices(home: Home) -> list[Notice]:
    return [*_opt_out_notices(home), *_record_notices(home)]


def _opt_out_notices(home: Home) -> Iterator[Notice]:
    try:
        read_choices(home)
        if unmatched := unmatched_opt_outs(home):
            edited = datetime.fromtimestamp(home.preferences_file.stat().st_mtime, UTC)
            yield from (Notice(edited.isoformat(timespec="seconds"), t, False) for t in unmatched)
    except Damaged:
        pass  # `status` says so of the model
    except WhoknowsError as error:
        yield Notice(now(), f"Nobody is named or asked until this is mended. {error}", True)


def _record_notices(home: Home) -> Iterator[Notice]:
    try:
        days = load_settings(home.workspace.root).digest.open_days
        if text := lost_record(home, datetime.now(UTC), days):
            yield Notice(now(), text, False)
    except WhoknowsError as error:
        yield Notice(now(), f"No digest can be sent. {error}", True)


def lost_record(home: Home, at: datetime, open_days: float) -> str | None:
    """What to say for as long as a lost record keeps questions from being sent."""
    record = Record(home)
    lost = record.lost_until()
    if not lost or at - lost > timedelta(days=open_days):
        return None
    return (
        f"{record.path.name} has lost some or all of its record of who was asked. So that nobody "
        f"is asked twice, only questions from after {lost:%Y-%m-%d %H:%M} UTC are sent."
    )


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
