"""A community from files: an archive, a folder or one file."""

from collections.abc import Iterator
from pathlib import Path

from whoknows.settings.files import SourceSettings
from whoknows.sources.archives import members
from whoknows.sources.batch import Batch
from whoknows.sources.dump import read_dump
from whoknows.sources.names import source_files


def read_files(
    path: Path, settings: SourceSettings, site_url: str | None = None
) -> Iterator[Batch]:
    for file in source_files(path):
        for member in members(file, settings.max_unpacked_gb):
            yield from read_dump(member)
