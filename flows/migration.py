"""Migrating a workspace: each stored model is fitted again, by today's code, to the posts it saw.

No old scoring code is kept, so the same path serves any change to a model. Nothing old is touched
until a community's new list of models replaces its old one, in one atomic write.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from whoknows.errors import WhoknowsError
from whoknows.flows.reading import Parsed, encode, served_models, tokenise
from whoknows.flows.run import Run
from whoknows.settings import Settings
from whoknows.sources.batch import Batch
from whoknows.storage import format1
from whoknows.storage.artifacts import Artifact
from whoknows.storage.latest_read import record_read
from whoknows.storage.releases import Release, changing_releases, read_releases
from whoknows.storage.table_writing import write_tables
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import FORMAT, Home, Workspace

log = logging.getLogger(__name__)


def migrate(workspace: Workspace) -> None:
    with workspace.turn("migration"), workspace.in_use():
        for home in filter(_is_old, workspace.published()):
            log.warning(
                f"{home.name} was stored by an earlier whoknows. Its models are being fitted "
                "again, once, which takes about as long as training them did."
            )
            _migrate(home)
        workspace.mark_as_current()


def refit(home: Home, release: Release, tables: Artifact) -> Release:
    """The release with its id, dates and results, and today's models of these tables."""
    settings = _still_valid(release.settings)
    run, data = Run(home, settings), asdict(tables.load(Tables).summary)
    served = served_models(run, tables, encode(run, tokenise(run, Parsed(tables, data))))
    return replace(
        release,
        artifacts={role: run.result(made).name for role, made in served.items()},
        tables=tables.digest,
        data=data | {"skipped": release.data["skipped"], "notes": release.data["notes"]},
        settings=settings.model_dump(mode="json"),
        evaluated=release.evaluated or release.trained,
    )


def _is_old(home: Home) -> bool:
    with suppress(WhoknowsError):  # a damaged list is set aside by the next run
        return read_releases(home).format < FORMAT
    return False


def _migrate(home: Home) -> None:
    with changing_releases(home) as releases:
        kept = [(at, release) for at, release in enumerate(releases.line) if release.artifacts]
        own = (format1.tables_with(home, release.tables) for _, release in reversed(kept))
        latest = format1.latest_tables(home) or next(filter(None, own), None)
        shown = [format1.recovered(home, kept[-1][1], bodies=False)] if kept and not latest else []
        if latest or any(shown):
            batches = format1.batches_of(latest) if latest else filter(None, shown)
            record_read(home, "its earlier source", _stored(home, batches))
        for at, release in kept:
            posts = _posts_seen_by(home, release, latest)
            releases.line[at] = (
                refit(home, release, _stored(home, posts))
                if posts
                else replace(release, artifacts={})
            )
        releases.format = FORMAT


def _posts_seen_by(home: Home, release: Release, latest: Path | None) -> Iterable[Batch] | None:
    """Its own tables, or else what it holds of them. None if it was damaged."""
    if tables := format1.tables_with(home, release.tables):
        return format1.batches_of(tables)
    if latest:
        return format1.batches_of(latest, until=release.data["last"])
    batch = format1.recovered(home, release, bodies=True)
    return [batch] if batch else None


def _stored(home: Home, batches: Iterable[Batch]) -> Artifact:
    store = home.workspace.artifacts
    return store.put("parse-migrated", write_tables(batches, store.parts))[0]


def _still_valid(stored: dict[str, Any]) -> Settings:
    """A setting that is gone, or whose value is, gives way to today's default."""
    try:
        return Settings.model_validate(stored)
    except ValidationError as error:
        group, *inner = error.errors()[0]["loc"]
        kept = {name: value for name, value in stored.items() if name != group}
        if inner:
            kept[str(group)] = {k: v for k, v in stored[str(group)].items() if k != inner[0]}
        return _still_valid(kept)
