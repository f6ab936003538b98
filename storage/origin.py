"""A source, and the place in the workspace that goes with it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.sources.batch import Batch
from whoknows.sources.locate import Local, Remote, locate
from whoknows.sources.names import community_name, source_files
from whoknows.sources.services.service import Service
from whoknows.storage import codec
from whoknows.storage.artifacts import digest_of
from whoknows.storage.files import checksum, locked
from whoknows.storage.latest_read import home_reading
from whoknows.storage.table_writing import write_tables
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import DEMO, Home, Workspace, safe_name


def find_source(source: str, settings: Settings) -> Local | Remote | Service | None:
    return None if source == DEMO else locate(source, settings)


def likeliest_home(
    workspace: Workspace, source: str, community: str | None, settings: Settings
) -> Home:
    """The community that a source is taken for until it has been read.

    A file that has gone has one too, so that the failure is recorded where it belongs.
    """
    if community:
        return workspace.home(community)
    try:
        located = find_source(source, settings)
    except WhoknowsError:
        path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111  (this never raises)
        located = Local(community_name(path), None, path)
    name = safe_name(located.name) if located else DEMO
    return home_reading(workspace, _address(source, located)) or workspace.home(name)


def _address(source: str, located: Local | Remote | Service | None) -> str:
    return str(located.path) if isinstance(located, Local) else source.strip()


@dataclass(frozen=True)
class Origin:
    source: Local | Remote | Service | None  # None is the synthetic demo
    address: str  # its path or URL, the same from any folder
    home: Home
    settings: Settings
    afresh: bool = False  # fetch every thread of a live service again
    since: datetime | None = None  # a service that tops up a dump is read from here on

    @classmethod
    def of(cls, source: str, home: Home, settings: Settings, afresh: bool = False) -> "Origin":
        located = find_source(source, settings)
        return cls(located, _address(source, located), home, settings, afresh)

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, Local | Remote)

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

    def tables(
        self, fetched: dict[str, Any], dump: Tables | None, earlier: Tables | None
    ) -> Tables:
        """Parts of the `earlier` tables are reused. Of a live service, only changes are read."""
        parts = self.home.workspace.artifacts.parts
        if not isinstance(self.source, Service):
            return write_tables(self.batches(fetched), parts, earlier)
        from whoknows.storage.fetched import changes_since

        topped_up = digest_of(dump and codec.write(dump, parts))
        on_top_of, _, version = ((earlier and earlier.fetched) or "").partition(" ")
        is_base = earlier and not earlier.next_due and on_top_of == topped_up
        rule = self.settings.source.answered_by
        if is_base and (changes := changes_since(self.home.fetched, version, rule)):
            tables = write_tables(
                chain(changes.batches, [changes.totals]), parts, earlier, changes.ids
            )
        else:
            base = [Batch(**vars(dump.community()))] if dump else []
            tables = write_tables(self.batches(fetched, base), parts, earlier)
        return replace(tables, fetched=f"{topped_up} {fetched['threads']}")

    def batches(self, fetched: dict[str, Any], base: Iterable[Batch] = ()) -> Iterable[Batch]:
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
