"""Removing artifacts that nothing needs any more, and with them what a source has withdrawn."""

import logging
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.settings.operations import OperationsSettings
from whoknows.storage.artifacts import Artifact, Artifacts
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.latest_read import latest_read
from whoknows.storage.parts import Damaged
from whoknows.storage.releases import read_releases
from whoknows.storage.workspace import FORMAT, Home, Workspace

log = logging.getLogger(__name__)

GRACE_SECONDS = 600  # a reader may still be opening a model that was just replaced
# Every refresh makes these anew, so they get no longer than that.
SHORT_LIVED = "download", "parse", "catalogue", "catch_up", "observe"
FULL_BYTES = 50_000_000  # with less room than this, a disk counts as full


def clean_up(workspace: Workspace, settings: OperationsSettings, disk_full: bool = False) -> None:
    """Keep what models and the latest runs use, and recent spares within a budget.

    Nothing is removed while any run is under way; the last one to end cleans up.
    """
    store = workspace.artifacts
    if not store.root.is_dir() or workspace.format() < FORMAT:
        return
    with workspace.alone() as idle:
        if not idle:
            return
        try:
            needed = {one for home in workspace.homes() for one in needed_by(home, settings)}
        except WhoknowsError as error:  # it may be another community's, and is no fault of this run
            log.warning("Nothing was cleaned up. %s", error)
            return
        kept, room = files_of(needed), settings.spare_gb * 1e9
        for age, spare in sorted(
            ((_age(a), a) for a in store if a not in needed), key=itemgetter(0)
        ):
            own = files_of({spare}) - kept
            room -= sum(map(size_of, own))
            is_wanted = room >= 0 and spare.stage not in SHORT_LIVED
            lifetime = max(GRACE_SECONDS, settings.spare_days * 86_400 * is_wanted)
            if disk_full or abs(age) > lifetime:
                store.discard(spare)
            else:
                kept |= own
        _remove_all_but(kept, store)


def is_full(workspace: Workspace) -> bool:
    return workspace.root.is_dir() and shutil.disk_usage(workspace.root).free < FULL_BYTES


def needed_by(home: Home, settings: OperationsSettings) -> set[Artifact]:
    """Nothing here holds the text of a post that was withdrawn over `spare_days` ago."""
    read = latest_read(home)
    tables = read and home.workspace.artifacts.named(read.tables)
    names = [read.tables] if read else []
    for release in read_releases(home).line:
        is_fresh = tables and release.tables == tables.digest
        names += [
            name for role, name in release.artifacts.items() if is_fresh or role != "catalogue"
        ]
    for attempt in latest_attempts(home).values():
        age = datetime.now(UTC) - datetime.fromisoformat(attempt.started)
        if abs(age) < timedelta(days=settings.spare_days) or (
            read and read.tables in attempt.artifacts
        ):
            names += attempt.artifacts
    return set(map(home.workspace.artifacts.named, names))


def files_of(artifacts: set[Artifact]) -> set[Path]:
    files = {artifact.manifest for artifact in artifacts}
    for artifact in artifacts:
        with suppress(Damaged):
            files.update(part.path for part in artifact.parts())
    return files


def size_of(path: Path) -> int:
    """Of a file, or of all in a folder."""
    with suppress(OSError):  # a run may be at work
        return sum(map(size_of, path.iterdir())) if path.is_dir() else path.lstat().st_size
    return 0


def _age(artifact: Artifact) -> float:
    return time.time() - artifact.manifest.stat().st_mtime


def _remove_all_but(kept: set[Path], store: Artifacts) -> None:
    """Parts that no manifest lists, and whatever a killed run left half written."""
    for folder in (store.parts, *store.root.glob("*-*/")):
        paths = set(folder.glob("*"))
        if kept.isdisjoint(paths):
            shutil.rmtree(folder, ignore_errors=True)
            continue
        for path in paths - kept - {folder / ".lock"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
