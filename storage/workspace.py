"""The workspace: `artifacts/` can be computed again, `state/` cannot."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.storage.artifacts import Artifacts
from whoknows.storage.files import is_locked, locked, write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT = 2
DEMO = "synthetic-demo"


def safe_name(text: str) -> str:
    """The nearest name that can be a community's folder."""
    return re.sub(r"[^\w .+()-]+", "-", text).lstrip(" .+()-")[:100] or "community"


def read_json(path: Path, build: Callable[[Any], Any] = lambda content: content) -> Any:
    """Content that `build` cannot take counts as damaged too."""
    try:
        return build(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise WhoknowsError(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away."
        ) from None


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=1).encode())


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def at(cls, folder: str | Path | None = None) -> "Workspace":
        """The given folder, else `WHOKNOWS_WORKSPACE`, else `./workspace`. Nothing is written."""
        folder = folder or os.environ.get("WHOKNOWS_WORKSPACE") or "workspace"
        workspace = cls(Path(folder).expanduser().absolute())
        if workspace.root.is_file():
            raise WhoknowsError(f"{folder} is a file. Give --workspace a folder.")
        if workspace.format() > FORMAT:
            raise WhoknowsError(
                f"{folder} was written by a newer whoknows, in a format past this one's "
                f"({FORMAT}). Upgrade whoknows, or use another workspace."
            )
        return workspace

    @property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.root / "artifacts")

    @property
    def server_file(self) -> Path:
        """The address of the Prefect server that `schedule` has started."""
        return self.root / "prefect" / "address"

    def format(self) -> int:
        """The version of its layout."""
        if self._marker.exists():
            return read_json(self._marker, lambda stored: int(stored["format"]))
        return 1 if self.published() else FORMAT  # a migration skips what needs none

    def mark_as_current(self) -> None:
        write_json(self._marker, {"format": FORMAT})

    @property
    def _locks(self) -> Path:
        return self.root / ".locks"

    @property
    def _marker(self) -> Path:
        return self.root / "workspace.json"

    def home(self, community: str) -> "Home":
        if community != safe_name(community):
            raise WhoknowsError(
                f"{community!r} cannot name a community. Give --community a name made of "
                "letters, digits, dots and dashes."
            )
        return Home(self, community)

    def homes(self) -> list["Home"]:
        folders = sorted((self.root / "state").glob("[!.]*/"))
        return [Home(self, folder.name) for folder in folders]

    def published(self) -> list["Home"]:
        return [home for home in self.homes() if home.releases_file.exists()]

    def pick(self, community: str | None) -> "Home":
        """The named community, or the only one with a model. The demo gives way to a real one."""
        homes = {home.name: home for home in self.published()}
        if not homes:
            raise WhoknowsError(
                f"There is no model in {self.root}. Train one with `whoknows run SOURCE` or "
                "`whoknows demo`, or point --workspace at the right folder."
            )
        if community is None:
            real = [name for name in homes if name != DEMO] or [DEMO]
            if len(real) > 1:
                raise WhoknowsError(
                    f"The workspace holds {', '.join(real)}. Pick one with --community NAME."
                )
            return homes[real[0]]
        if community not in homes:
            raise WhoknowsError(
                f"{self.root} has no model of {community!r}. {did_you_mean(community, homes)}"
            )
        return homes[community]

    @contextmanager
    def in_use(self) -> Iterator[str]:
        """Hold off clean-up while a run lasts. Yields a token for `is_running`.

        A first run that stores nothing leaves nothing.
        """
        fresh, made_root = not self._marker.exists(), not self.root.exists()
        # In this order, since another first run writes the marker and then artifacts.
        if any(self.artifacts.root.glob("*")) and not (self._marker.exists() or self.published()):
            raise WhoknowsError(
                f"{self.root} has an `artifacts` folder but no workspace.json, and clean-up "
                "would empty that folder. Give --workspace a folder of its own."
            )
        if fresh and not self.published():
            self.mark_as_current()
        token = uuid.uuid4().hex
        with self.turn("gate"):
            held = self.turn(f"run-{token}").acquire()
        try:
            with held:
                yield token
        except WhoknowsError:
            if fresh:
                self._remove_if_unused(made_root)
            raise
        finally:
            (self._locks / f"run-{token}").unlink(missing_ok=True)

    def is_running(self, token: str) -> bool:
        return is_locked(self._locks / f"run-{token}")

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether no run is under way. None starts until this ends."""
        with self.turn("gate"):
            locks = list(self._locks.glob("run-*"))
            if idle := not any(map(is_locked, locks)):
                for left_by_a_kill in locks:
                    left_by_a_kill.unlink(missing_ok=True)
            yield idle

    def turn(self, name: str) -> "BaseFileLock":
        """A lock that one process holds at a time."""
        self._locks.mkdir(parents=True, exist_ok=True)
        return locked(self._locks / name)

    def _holds_work(self) -> bool:
        downloads = (self.artifacts.root / "downloads").rglob("[!.]*")
        return any(self.artifacts) or any(path.is_file() for path in downloads)

    def _remove_if_unused(self, with_root: bool) -> None:
        with self.alone() as idle:
            if not idle or self.homes() or self._holds_work():
                return
            for folder in (self.artifacts.root, self._locks):
                shutil.rmtree(folder, ignore_errors=True)
            self._marker.unlink()
            if with_root:
                with suppress(OSError):
                    self.root.rmdir()


@dataclass(frozen=True)
class Home:
    """One community's place in a workspace."""

    workspace: Workspace
    name: str

    @property
    def state(self) -> Path:
        return self.workspace.root / "state" / self.name

    @property
    def releases_file(self) -> Path:
        return self.state / "releases.json"

    @property
    def preferences_file(self) -> Path:
        return self.state / "preferences.toml"

    @property
    def choices_file(self) -> Path:
        return self.state / "choices.json"

    @property
    def named_file(self) -> Path:
        return self.state / "named.json"

    @property
    def fetched(self) -> Path:
        """The history read from a live service."""
        return self.state / "fetched"

    @property
    def downloads(self) -> Path:
        return self.workspace.artifacts.root / "downloads" / self.name

    @property
    def latest_read_file(self) -> Path:
        return self.state / "latest-read.json"

    @property
    def schedule_file(self) -> Path:
        return self.state / "schedule.json"

    @property
    def schedule_lock(self) -> Path:
        """Held for as long as `whoknows schedule` serves this community."""
        return self.state / ".schedule.lock"
