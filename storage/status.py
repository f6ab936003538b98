"""How a community is doing, and what its operator should know."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from whoknows.settings.operations import OperationsSettings
from whoknows.storage.attempts import READERS, Attempt, latest_attempts, latest_reading, under_way
from whoknows.storage.cleanup import files_of, needed_by, size_of
from whoknows.storage.files import is_locked, now
from whoknows.storage.releases import Release, is_readable, read_releases
from whoknows.storage.workspace import Home, read_json

EXPERIMENTS = "study", "experiment"  # nothing in service depends on them
LATE = timedelta(minutes=10)  # a scheduled read may start this long after its time


@dataclass(frozen=True)
class Notice:
    at: str
    text: str
    failing: bool  # someone has to act, so `status` exits with an error
    url: str | None = None  # of the run, in the Prefect UI


def notices(home: Home) -> list[Notice]:
    """What has gone wrong, and has not been put right since. The newest comes first."""
    attempts = list(latest_attempts(home).values())
    found = [
        notice
        for place, attempt in enumerate(attempts, 1)
        if not any(_supersedes(later, attempt) for later in attempts[place:])
        for notice in _of_attempt(attempt)
    ]
    return [*_of_schedule(home), *reversed(found)]


def status_of(home: Home, other_notices: Iterable[Notice] = ()) -> dict[str, Any]:
    """In plain JSON values."""
    releases, reading = read_releases(home), latest_reading(home)
    release = releases.current
    files = [home.state, home.downloads, *files_of(needed_by(home, OperationsSettings()))]
    found, readable = [*notices(home), *other_notices], bool(release and is_readable(home, release))
    if release and not readable:
        found.insert(
            0, Notice(now(), "The model is damaged. `whoknows run SOURCE` rebuilds it.", True)
        )
    return {
        "community": home.name,
        "notices": [vars(notice) for notice in found],
        "read": reading and reading.read,
        "data": release and release.data,
        "data_age_days": release and round(release.data_age_days(), 2),
        "model": release
        and {
            "id": release.id,
            "trained": release.trained,
            "refreshed": release.refreshed,
            "readable": readable,
            "run_url": release.run_url,
        },
        "trend": [_quality(earlier) for earlier in releases.line],
        "runs": {
            kind: {name: value for name, value in vars(attempt).items() if name != "artifacts"}
            for kind, attempt in latest_attempts(home).items()
        },
        "under_way": under_way(home),
        "bytes": sum(map(size_of, files)),
    }


def _supersedes(later: Attempt, earlier: Attempt) -> bool:
    """A good run does all that a refresh does. Any good read mends the fault of a source."""
    if later.error or later.held_back or not {later.kind, earlier.kind} <= {*READERS}:
        return False
    return later.kind == "run" or not earlier.read or (earlier.shrunk and not earlier.error)


def _of_attempt(attempt: Attempt) -> Iterator[Notice]:
    at = attempt.ended or attempt.started
    if attempt.error:
        stage = next((f" at {n}" for n, end in attempt.stages.items() if end == "Failed"), "")
        text = f"The latest {attempt.kind} failed{stage}: {attempt.error}"
        yield Notice(at, text, attempt.kind not in EXPERIMENTS, attempt.url)
    if attempt.held_back:
        text = f"The latest {attempt.kind} was held back: {attempt.held_back}"
        yield Notice(at, text, False, attempt.url)


def _of_schedule(home: Home) -> Iterator[Notice]:
    if not home.schedule_file.exists():
        return
    since, gap = read_json(home.schedule_file, _timing)
    reading = latest_reading(home)
    if reading and datetime.fromisoformat(reading.started) < since:
        reading = None
    last = datetime.fromisoformat(reading.ended or reading.started) if reading else since
    at = last.isoformat(timespec="seconds")
    if not is_locked(home.schedule_lock):
        if not reading or reading.scheduled:  # else someone has taken over by other means
            yield Notice(at, "Scheduled reads have stopped. Start `whoknows schedule` again.", True)
    elif datetime.now(UTC) > last + gap + LATE and not {*under_way(home)} & {*READERS}:
        cure = "Check that the Prefect server is up, and that no deployment is paused."
        yield Notice(at, f"Scheduled reads have stopped, though the scheduler runs. {cure}", True)


def _timing(stored: dict[str, Any]) -> tuple[datetime, timedelta]:
    """When the scheduler started, and the longest time between two of its reads."""
    return datetime.fromisoformat(stored["since"]), timedelta(seconds=stored["longest_gap"])


def _quality(release: Release) -> dict[str, Any]:
    figures = {metric: row and row["value"] for metric, row in release.quality().items()}
    return {"id": release.id, "trained": release.trained, **figures}
