"""A community from files: an archive, a folder or one file."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from whoknows.community import PEOPLE, conform
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.batch import Batch
from whoknows.sources.dumps.reader import Dump
from whoknows.sources.exports.export import export_batches
from whoknows.sources.exports.reading import Tables
from whoknows.sources.members import members
from whoknows.sources.names import file_format

_NOT_IN_A_PATH = {character: f"%{ord(character):02X}" for character in '%/\\?#"<> '}


def read_files(
    path: Path, settings: SourceSettings, site_url: str | None = None
) -> Iterator[Batch]:
    """The source in batches. Links it lacks lead to `settings.url`, or else to `site_url`."""
    site = (settings.url or site_url or "").rstrip("/")
    for batch in _with_every_owner(_batches(path, settings)):
        yield _with_links(batch, site) if site else batch


def _batches(path: Path, settings: SourceSettings) -> Iterator[Batch]:
    with (
        closing(Dump()) as dump,
        closing(Tables(settings)) as tables,
        closing(members(path, settings)) as files,
    ):
        for member in files:
            if file_format(member.name) == "xml":
                yield from dump.read(member)
            else:
                tables.read(member)
        if "posts" in dump.files:
            yield from dump.comments()
            return
        if not list(tables):
            advice = " ".join(tables.unopened[:3]) or (
                "Give a Stack Exchange dump or its Posts.xml, or tables of posts as CSV, TSV, "
                "JSON Lines or Parquet."
            )
            raise WhoknowsError(f"{path} holds no posts that can be read. {advice}")
        yield from export_batches(tables)


def _with_every_owner(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Owners whom the source does not name are people too."""
    owners = named = PEOPLE.to_frame()["id"]
    for batch in batches:
        repliers = batch.answers["author_id"], batch.comments["author_id"]
        posted = pl.concat([batch.questions["asker_id"], *repliers])
        owners, named = pl.concat([owners, posted.unique()]), pl.concat([named, batch.people["id"]])
        yield batch
    unnamed = owners.unique().drop_nulls().to_frame().join(named.to_frame(), on="id", how="anti")
    yield Batch(people=conform(unnamed.sort("id"), PEOPLE))


def _with_links(batch: Batch, site: str) -> Batch:
    id_in_path = pl.col("id").str.replace_many(_NOT_IN_A_PATH)
    return replace(
        batch,
        questions=batch.questions.with_columns(url=pl.coalesce("url", f"{site}/q/" + id_in_path)),
        people=batch.people.with_columns(url=f"{site}/users/" + id_in_path),
    )
