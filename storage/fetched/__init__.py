"""History fetched from a live service: bringing it up to date, and reading it or its changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import polars as pl

from whoknows.community import SCHEMAS, TIME
from whoknows.errors import WhoknowsError
from whoknows.settings.live import LiveSettings
from whoknows.sources import http
from whoknows.sources.batch import Batch
from whoknows.sources.services.connect import open_reader
from whoknows.sources.services.reader import DAY, chunks
from whoknows.sources.services.service import Service
from whoknows.sources.services.threads import Thread
from whoknows.sources.services.update import Update
from whoknows.storage.fetched.database import FILE, open_database
from whoknows.storage.fetched.store import Store
from whoknows.work import progress

_THREADS_PER_BATCH = 5_000


@dataclass(frozen=True)
class Changes:
    """Take out all rows of the threads in `ids` and add the batches, to get the present history."""

    ids: list[str]  # of the questions that are new, changed or gone
    batches: Iterable[Batch]  # read as they are iterated; they count no skipped rows
    skipped: dict[str, int]  # the rows left out of the whole history, by reason


def sync(
    service: Service,
    folder: Path,
    settings: LiveSettings,
    since: datetime | None = None,
    force: bool = False,
) -> str:
    """Bring the folder up to date, and return a digest that changes only with its content.

    With `since`, only threads active from then on are fetched, to top up a dump. With `force`,
    every thread is fetched again, which finds the changes that a service does not announce.
    """
    start = since.timestamp() if since else 0
    if start > http.clock.time() + DAY:
        raise WhoknowsError(
            f"Cannot top up from {since:%Y-%m-%d}, which lies in the future. Check the clock, and "
            "the date of the dump's newest post."
        )
    with open_reader(service, settings) as reader:
        if not (folder / FILE).exists():
            reader.page(None, start)  # so that a wrong URL or token leaves nothing behind
        with open_database(folder) as database:
            store = Store(database)
            if store.identity not in (None, service.identity):
                raise WhoknowsError(
                    f"{folder} holds the history of {store.identity}, not of {service.identity}. "
                    "Give this source a name of its own with --community."
                )
            store.begin(service.identity, start, force)
            with progress(None, f"Fetching {service.name}", unit=" threads") as bar:
                Update(reader, store, bar.update).run(settings.recheck_days)
            return store.publish_version()


def stored_batches(folder: Path, base: Iterable[Batch] = ()) -> Iterator[Batch]:
    """The history as it stands: `base`, less the threads that are stored here, and then those."""
    with open_database(_existing(folder)) as database:
        store = Store(database)
        ids = store.changed_after(-1)
        stored = pl.Series(ids, dtype=pl.String).implode()
        for batch in base:
            yield replace(
                batch,
                questions=batch.questions.filter(~pl.col("id").is_in(stored)),
                answers=batch.answers.filter(~pl.col("question_id").is_in(stored)),
                comments=batch.comments.filter(~pl.col("question_id").is_in(stored)),
            )
        yield from _batches(store, ids)
        yield Batch(skipped=Counter(store.skipped))


def changes_since(folder: Path, earlier: str) -> Changes | None:
    """What differs from the history for which `sync` returned `earlier`. None if it cannot tell."""
    with open_database(_existing(folder)) as database:
        store = Store(database)
        if (revision := store.revision_of(earlier)) is None:
            return None
        ids = store.changed_after(revision)

    def batches() -> Iterator[Batch]:
        with open_database(folder) as database:
            yield from _batches(Store(database), ids)

    return Changes(ids, batches(), store.skipped)


def _existing(folder: Path) -> Path:
    if not (folder / FILE).exists():
        raise WhoknowsError(f"Nothing has been fetched into {folder}. Run the source again.")
    return folder


def _batches(store: Store, ids: Sequence[str]) -> Iterator[Batch]:
    for chunk in chunks(ids, _THREADS_PER_BATCH):
        yield _as_batch(store.threads(chunk))


def _as_batch(threads: Sequence[Thread]) -> Batch:
    tables = {}
    for name, schema in SCHEMAS.items():
        rows = [row for thread in threads for row in getattr(thread, name)]
        as_stored = {column: pl.Int64 if kind == TIME else kind for column, kind in schema.items()}
        tables[name] = pl.DataFrame(rows, as_stored).cast(schema)
    return replace(Batch(kind="forum"), **tables)  # type: ignore[arg-type]
