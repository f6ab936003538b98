"""From a source to the community's tables."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whoknows.errors import TooLittleHistory
from whoknows.settings import Settings
from whoknows.sources.locate import Local, Remote, locate
from whoknows.sources.names import source_files
from whoknows.sources.service import Service
from whoknows.storage.artifacts import Artifact
from whoknows.storage.files import checksum, locked
from whoknows.storage.workspace import DEMO, Home, Workspace, read_json, write_json
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    from whoknows.sources.batch import Batch


def find_source(source: str, settings: Settings) -> Local | Remote | Service | None:
    return None if source == DEMO else locate(source, settings)


@dataclass(frozen=True)
class Origin:
    """A source, and the place in the workspace that goes with it."""

    source: Local | Remote | Service | None  # None is the synthetic demo
    home: Home
    settings: Settings
    recheck: bool = False  # ask the host whether a file that was downloaded has changed
    since: datetime | None = None  # a service that tops up a dump is read from here on

    @classmethod
    def of(
        cls,
        source: str,
        workspace: Workspace,
        community: str | None,
        settings: Settings,
        recheck: bool = False,
    ) -> "Origin":
        located = find_source(source, settings)
        home = workspace.home(community or (located.name if located else DEMO))
        return cls(located, home, settings, recheck)

    def fetch(self) -> dict[str, Any]:
        """Bring the source's content to this machine. Returns what identifies that content."""
        match self.source:
            case Local(path=path):
                return _fingerprint(path)
            case Remote():
                return self._download(self.source)
            case Service():
                from whoknows.storage.fetched import sync

                return {"": sync(self.source, self.home.fetched, self.settings.live, self.since)}
        return {DEMO: 1}

    def batches(self, base: "Iterable[Batch]" = ()) -> "Iterable[Batch]":
        if self.source is None:
            from whoknows.sources.synthetic import Synthetic

            return Synthetic().batches()
        if isinstance(self.source, Service):
            from whoknows.storage.fetched import stored_batches

            return stored_batches(self.home.fetched, base)
        from whoknows.sources.files import read_files

        path = self.source.path if isinstance(self.source, Local) else self._downloaded()
        return read_files(path, self.settings.source, self.source.site_url)

    @property
    def _receipt(self) -> Path:
        return self.home.downloads.with_name(f"{self.home.name}.json")

    def _downloaded(self) -> Path:
        return self.home.downloads / read_json(self._receipt)["path"]

    def _download(self, remote: Remote) -> dict[str, Any]:
        from whoknows.sources.download import download

        live, folder = self.settings.live, self.home.downloads
        address = [remote.url] if remote.url else [remote.host, live.dump, live.mirror]
        with locked(self._receipt.with_suffix(".lock")):
            receipt = read_json(self._receipt) if self._receipt.exists() else None
            if receipt:
                path = self._downloaded()
                whole = path.exists() and _fingerprint(path) == receipt["files"]
                if whole and receipt["address"] == address and not self.recheck:
                    return receipt["files"]
                if not whole or receipt["address"] != address:
                    shutil.rmtree(folder, ignore_errors=True)
                    self._receipt.unlink()
            path = download(remote, folder, live)
            files = _fingerprint(path)
            relative = str(path.relative_to(folder))
            write_json(self._receipt, {"address": address, "path": relative, "files": files})
        return files


def _fingerprint(path: Path) -> dict[str, str]:
    """Checksums by name, leaving out the source's own name so that it can be moved."""
    base = path if path.is_dir() else path.parent
    return {
        file.suffix.lower() if file == path else file.relative_to(base).as_posix(): checksum(file)
        for file in source_files(path)
    }


@stage(version=1, looks_outside=True)
def download(*, origin: Origin) -> dict[str, Any]:
    return origin.fetch()


@stage(version=1, reads=("source",))
def parse(
    content: Artifact, site_url: str | None, dump: Artifact | None, *, origin: Origin, folder: Path
) -> dict[str, Any]:
    """The first two arguments only make the key. `dump` holds the tables to be topped up."""
    from whoknows.sources.batch import Batch
    from whoknows.storage.tables import write_tables

    base = [Batch(**vars(dump.community()))] if dump else []
    summary = write_tables(origin.batches(base), folder)
    if not summary.answerers:
        raise TooLittleHistory(
            f"The source has {summary.questions:,} questions but no answer with a known author, "
            "so there is nobody to learn about. Give a source that includes the answers."
        )
    return asdict(summary)
