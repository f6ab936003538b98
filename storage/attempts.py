"""The record of each run, whether it ends well, fails or is killed.

`runs/KIND.json` tells of the latest one that ended. An empty file beside it marks each that has
started. It takes no space on a full disk, and it is all that a killed run leaves.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from whoknows.errors import WhoknowsError
from whoknows.storage.files import now
from whoknows.storage.workspace import Home, read_json, write_json

READERS = "run", "refresh"  # the kinds of run that read the source for the published model
KILLED = "It was killed, or the disk was too full to record how it ended."


Time = Annotated[str, AfterValidator(lambda text: datetime.fromisoformat(text) and text)]


@dataclass
class Attempt:
    kind: str  # run, refresh, digest, evaluation, experiment or study
    started: Time = field(default_factory=now)
    ended: Time | None = None
    error: str | None = None
    repeated: bool = False  # the attempt before it had the same error, or was held back alike
    held_back: str | None = None  # why its model was not published
    read: Time | None = None  # when it had read the source
    shrunk: bool = False  # and found too much of the history gone
    scheduled: bool = False
    url: str | None = None  # of its page in the Prefect UI
    stages: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    artifacts: list[str] = field(default_factory=list)


_CHECKER = TypeAdapter(Attempt)


def mark_started(home: Home, kind: str, token: str) -> None:
    """`token` is that of `Workspace.in_use`, and so tells whether the run is still alive."""
    _folder(home).mkdir(parents=True, exist_ok=True)
    (_folder(home) / f"{kind}.{token}.started").touch()


def unmark(home: Home, kind: str, token: str) -> None:
    (_folder(home) / f"{kind}.{token}.started").unlink(missing_ok=True)


def record(home: Home, attempt: Attempt, token: str) -> None:
    before = latest_attempts(home).get(attempt.kind)
    trouble = attempt.error, attempt.held_back
    attempt.repeated = bool(before and any(trouble) and trouble == (before.error, before.held_back))
    attempt.ended = now()
    write_json(_folder(home) / f"{attempt.kind}.json", vars(attempt))
    unmark(home, attempt.kind, token)
    for kind, mark in _marks(home, alive=False):
        if kind == attempt.kind:
            mark.unlink(missing_ok=True)


def latest_attempts(home: Home) -> dict[str, Attempt]:
    """The latest of each kind that is over, the oldest first.

    They go by the times of their files, which tell apart two in one second.
    """
    found: list[tuple[float, Attempt]] = []
    for kind, mark in _marks(home, alive=False):
        with suppress(FileNotFoundError):  # its run has just ended
            found.append((mark.stat().st_mtime, Attempt(kind, _time_of(mark), error=KILLED)))
    for path in _folder(home).glob("*.json"):
        found.append((path.stat().st_mtime, _read(path)))
    latest: dict[str, Attempt] = {}
    # One made under a clock that ran ahead is older than any made since.
    for _, attempt in sorted(found, key=lambda pair: pair[0] * (pair[0] <= time.time() + 60)):
        latest.pop(attempt.kind, None)
        latest[attempt.kind] = attempt
    return latest


def latest_reading(home: Home) -> Attempt | None:
    """The latest attempt to read the source. Its `read` is None if that failed."""
    attempts = [attempt for attempt in latest_attempts(home).values() if attempt.kind in READERS]
    return attempts[-1] if attempts else None


def under_way(home: Home) -> list[str]:
    """The kinds of the runs that are going on."""
    return sorted(kind for kind, _ in _marks(home, alive=True))


def _folder(home: Home) -> Path:
    return home.state / "runs"


def _marks(home: Home, alive: bool) -> Iterator[tuple[str, Path]]:
    for mark in _folder(home).glob("*.*.started"):
        kind, token, *_ = mark.name.split(".")
        if home.workspace.is_running(token) == alive:
            yield kind, mark


def _read(path: Path) -> Attempt:
    try:
        return read_json(
            path, lambda stored: _CHECKER.validate_python({**stored, "kind": path.stem})
        )
    except WhoknowsError:
        return Attempt(path.stem, _time_of(path), error="Its record is damaged.")


def _time_of(path: Path) -> str:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
