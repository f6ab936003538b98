"""Removing artifacts that nothing needs any more."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from whoknows.errors import WhoknowsError
from whoknows.settings.operations import OperationsSettings
from whoknows.storage.artifacts import MANIFEST, Artifact
from whoknows.storage.releases import read_releases
from whoknows.storage.workspace import Home, Workspace

log = logging.getLogger(__name__)

GRACE_SECONDS = 600  # a reader may still be opening a model that was just replaced


def size_of(folder: Path) -> int:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a run may be at work
            size += path.stat().st_size if path.is_file() else 0
    return size


def clean_up(workspace: Workspace, settings: OperationsSettings) -> None:
    """Keep what models and the latest runs use, and recent spares within a budget.

    Nothing is removed while any run is under way; the last one to end cleans up.
    """
    with suppress(Timeout), workspace.guard().write_lock(blocking=False):
        try:
            needed = {folder for home in workspace.homes() for folder in artifacts_needed_by(home)}
        except WhoknowsError as error:  # it may be another community's, and is no fault of this run
            log.warning("Nothing was cleaned up. %s", error)
            return
        folders = workspace.artifacts.root.glob("*-*/*/")
        spares = [folder for folder in folders if folder not in needed]
        room = settings.spare_gb * 1e9
        for age, folder in sorted((_seconds_unused(folder), folder) for folder in spares):
            room -= size_of(folder) if age < float("inf") else 0
            if age > settings.spare_days * 86_400 or (room < 0 and age > GRACE_SECONDS):
                workspace.artifacts.discard(Artifact(folder))


def artifacts_needed_by(home: Home) -> set[Path]:
    names = [name for release in read_releases(home).line for name in release.artifacts.values()]
    names += [name for run in home.last_runs().values() for name in run["artifacts"]]
    return {home.workspace.artifacts.named(name).folder for name in names}


def _seconds_unused(folder: Path) -> float:
    """Endless for what a killed run left half written."""
    if folder.name.startswith(".") or not (folder / MANIFEST).exists():
        return float("inf")
    return time.time() - (folder / MANIFEST).stat().st_mtime
