"""History fetched from a live service: bringing it up to date, and reading it or its changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.community import SCHEMAS, TIME
from whoknows.errors import WhoknowsError
from whoknows.settings.live import LiveSettings
from whoknows.sources import http
from whoknows.sources.batch import Batch
from whoknows.sources.exports.answering import Rule, TicketCounts
from whoknows.sources.reading import Reading
from whoknows.sources.services.connect import open_reader
from whoknows.sources.services.reader import DAY, chunks
from whoknows.sources.services.service import Service
from whoknows.sources.services.threads import Thread
from whoknows.sources.services.tickets import answered_by_resolvers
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
    totals: Batch  # no rows, but the whole history's `skipped`, `examples`, `kind`, `reading`

    @property
    def skipped(self) -> dict[str, int]:
        return dict(self.totals.skipped)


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
            # With the rule in it, a later call can see that the rule has changed.
            return f"{store.publish_version()} {_rule(store, None).answered_by or ''}".strip()


def stored_batches(
    folder: Path, base: Iterable[Batch] = (), answered_by: str | None = None
) -> Iterator[Batch]:
    """The history as it stands: `base`, less the threads that are stored here, and then those.

    `answered_by` is the setting of that name, for a tracker.
    """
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
        rule = _rule(store, answered_by)
        yield from _batches(store, ids, rule)
        yield _totals(store, rule)


def changes_since(folder: Path, earlier: str, answered_by: str | None = None) -> Changes | None:
    """What differs from the history for which `sync` returned `earlier`. None if it cannot tell."""
    with open_database(_existing(folder)) as database:
        store = Store(database)
        digest, _, earlier_rule = earlier.partition(" ")
        revision, rule = store.revision_of(digest), _rule(store, answered_by)
        if revision is None or (not answered_by and earlier_rule != (rule.answered_by or "")):
            return None
        ids = store.changed_after(revision)

    def batches() -> Iterator[Batch]:
        with open_database(folder) as database:
            yield from _batches(Store(database), ids, rule)

    return Changes(ids, batches(), _totals(store, rule))


def _existing(folder: Path) -> Path:
    if not (folder / FILE).exists():
        raise WhoknowsError(f"Nothing has been fetched into {folder}. Run the source again.")
    return folder


def _rule(store: Store, answered_by: str | None) -> Rule:
    return TicketCounts(**store.tickets).rule(answered_by) if store.tickets else Rule()


def _totals(store: Store, rule: Rule) -> Batch:
    totals = Batch(skipped=Counter(store.skipped), examples=store.examples, kind="forum")
    if rule.answered_by is None:
        return totals
    reading = Reading("GitHub Issues", 0, answered_by=rule.answered_by, why=rule.why)
    return replace(totals, kind="tracker", reading=reading)


def _batches(store: Store, ids: Sequence[str], rule: Rule) -> Iterator[Batch]:
    for chunk in chunks(ids, _THREADS_PER_BATCH):
        threads = store.threads(chunk)
        if rule.answered_by == "resolver":
            threads = [answered_by_resolvers(thread) for thread in threads]
        yield _as_batch(threads)


def _as_batch(threads: Sequence[Thread]) -> Batch:
    tables: dict[str, Any] = {}
    for name, schema in SCHEMAS.items():
        rows = [row for thread in threads for row in getattr(thread, name)]
        as_stored = {column: pl.Int64 if kind == TIME else kind for column, kind in schema.items()}
        tables[name] = pl.DataFrame(rows, as_stored).cast(schema)
    return Batch(**tables)
