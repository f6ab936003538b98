"""The workspace: `artifacts/` can be computed again, `state/` cannot."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.storage.artifacts import Artifacts
from whoknows.storage.files import write_atomically

FORMAT = 1
DEMO = "synthetic-demo"


def safe_name(text: str) -> str:
    """The nearest name that can be a community's folder."""
    return re.sub(r"[^\w .+()-]+", "-", text).lstrip(" .+()-")[:100] or "community"


def read_json(path: Path, build: Callable[[Any], Any] = lambda content: content) -> Any:
    """Content that `build` cannot take counts as damaged too."""
    try:
        return build(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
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
        marker = workspace._marker
        if marker.exists() and read_json(marker, lambda stored: stored["format"] > FORMAT):
            raise WhoknowsError(
                f"{folder} was written by a newer whoknows, in a format past this one's "
                f"({FORMAT}). Upgrade whoknows, or use another workspace."
            )
        return workspace

    @property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.root / "artifacts")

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
    def in_use(self) -> Iterator[None]:
        """Hold off clean-up while a run lasts. A first run that stores nothing leaves nothing."""
        fresh, made_root = not self._marker.exists(), not self.root.exists()
        # In this order, since another first run writes the marker and then artifacts.
        if any(self.artifacts.root.glob("*")) and not (self._marker.exists() or self.published()):
            raise WhoknowsError(
                f"{self.root} has an `artifacts` folder but no workspace.json, and clean-up "
                "would empty that folder. Give --workspace a folder of its own."
            )
        if fresh:
            write_json(self._marker, {"format": FORMAT})
        try:
            with self.guard().read_lock():
                yield
        except WhoknowsError:
            if fresh:
                self._remove_if_unused(made_root)
            raise

    def guard(self) -> Any:
        """Runs share this lock, and clean-up needs it alone."""
        from filelock import ReadWriteLock

        return ReadWriteLock(self.root / ".in-use", is_singleton=False)

    def _remove_if_unused(self, with_root: bool) -> None:
        from filelock import Timeout

        with suppress(Timeout), self.guard().write_lock(blocking=False):
            if self.homes() or any(path.is_file() for path in self.artifacts.root.rglob("[!.]*")):
                return
            shutil.rmtree(self.artifacts.root, ignore_errors=True)
            self._marker.unlink()
            (self.root / ".in-use").unlink()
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
    def fetched(self) -> Path:
        """The history read from a live service."""
        return self.state / "fetched"

    @property
    def downloads(self) -> Path:
        return self.workspace.artifacts.root / "downloads" / self.name

    def last_runs(self) -> dict[str, dict[str, Any]]:
        """The newest record of each kind of run."""
        return {path.stem: read_json(path) for path in sorted(self.state.glob("runs/*.json"))}

    def record_run(self, kind: str, record: dict[str, Any]) -> None:
        write_json(self.state / "runs" / f"{kind}.json", record)
