"""From a source to the community's tables."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whoknows.errors import TooLittleHistory
from whoknows.settings import Settings
from whoknows.sources.locate import Local, Remote, locate
from whoknows.sources.names import source_files
from whoknows.sources.services.service import Service
from whoknows.storage.artifacts import Artifact
from whoknows.storage.files import checksum, locked
from whoknows.storage.workspace import DEMO, Home, Workspace, safe_name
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
    afresh: bool = False  # fetch every thread of a live service again
    since: datetime | None = None  # a service that tops up a dump is read from here on

    @classmethod
    def of(
        cls,
        source: str,
        workspace: Workspace,
        community: str | None,
        settings: Settings,
    ) -> "Origin":
        located = find_source(source, settings)
        home = workspace.home(community or (safe_name(located.name) if located else DEMO))
        return cls(located, home, settings)

    def fetch(self) -> dict[str, Any]:
        """Bring the source's content to this machine. Returns what identifies that content."""
        match self.source:
            case Local(path=path):
                return {"files": _fingerprint(path)}
            case Remote():
                from whoknows.sources.download.fetch import download

                with locked(self.home.downloads / ".lock"):
                    path = download(self.source, self.home.downloads, self.settings.live)
                name = path.relative_to(self.home.downloads).as_posix()
                return {"files": _fingerprint(path), "download": name}
            case Service():
                from whoknows.storage.fetched import sync

                live = self.settings.live
                return {
                    "threads": sync(self.source, self.home.fetched, live, self.since, self.afresh)
                }
        return {}

    def batches(self, fetched: dict[str, Any], base: "Iterable[Batch]" = ()) -> "Iterable[Batch]":
        if self.source is None:
            from whoknows.sources.synthetic import Synthetic

            return Synthetic().batches()
        if isinstance(self.source, Service):
            from whoknows.storage.fetched import stored_batches

            return stored_batches(self.home.fetched, base, self.settings.source.answered_by)
        from whoknows.sources.files import read_files

        local = self.source
        path = local.path if isinstance(local, Local) else self.home.downloads / fetched["download"]
        return read_files(path, self.settings.source, self.source.site_url)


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
    """`site_url` is here to be part of the key. `dump` holds the tables to be topped up."""
    from whoknows.sources.batch import Batch
    from whoknows.storage.tables import write_tables

    base = [Batch(**vars(dump.community()))] if dump else []
    summary = write_tables(origin.batches(content.load(), base), folder)
    if not summary.answerers:
        raise TooLittleHistory(
            f"The source has {summary.questions:,} questions but no answer with a known author, "
            "so there is nobody to learn about. Give a source that includes the answers."
        )
    return asdict(summary)
