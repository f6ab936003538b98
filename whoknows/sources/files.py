"""A community from files: an archive, a folder or one file."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from whoknows.community import PEOPLE, conform
from whoknows.settings.files import SourceSettings
from whoknows.sources.batch import Batch
from whoknows.sources.dumps.reader import Dump
from whoknows.sources.exports.export import Export
from whoknows.sources.links import STACK_EXCHANGE
from whoknows.sources.members import members
from whoknows.sources.names import file_format
from whoknows.sources.reading import Reading


def read_files(
    path: Path, settings: SourceSettings, site_url: str | None = None
) -> Iterator[Batch]:
    """The source in batches. Links it lacks lead to `settings.url`, or else to `site_url`."""
    url = settings.url or site_url
    with closing(Dump()) as dump, closing(Export(path, settings, url)) as export:
        for batch in _with_every_owner(_read(path, dump, export)):
            yield STACK_EXCHANGE.added_to(batch, url)
        if "posts" in dump.files:
            yield Batch(reading=Reading("Stack Exchange dump", len(dump.files)))
        else:
            yield from export.batches()


def _read(path: Path, dump: Dump, export: Export) -> Iterator[Batch]:
    """A dump's batches come as it is read. Other files are gathered, to be linked afterwards."""
    with closing(members(path, export.settings, export.passed_over)) as files:
        for member in files:
            if file_format(member.name) == "xml":
                yield from dump.read(member)
            else:
                export.read(member)
    yield from dump.comments()


def _with_every_owner(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Owners whom the dump does not name are people too."""
    owners = named = PEOPLE.to_frame()["id"]
    for batch in batches:
        repliers = batch.answers["author_id"], batch.comments["author_id"]
        posted = pl.concat([batch.questions["asker_id"], *repliers])
        owners, named = pl.concat([owners, posted.unique()]), pl.concat([named, batch.people["id"]])
        yield batch
    unnamed = owners.unique().drop_nulls().to_frame().join(named.to_frame(), on="id", how="anti")
    yield Batch(people=conform(unnamed.sort("id"), PEOPLE))
