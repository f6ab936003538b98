"""History fetched from a live service: one SQLite file of threads, with the cursor to resume from.

It cannot be computed again. Each batch is stored with its cursor in one transaction, and a thread
is replaced in place, so the file grows only as the community does.
"""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from whoknows.community import SCHEMAS, TIME
from whoknows.errors import WhoknowsError
from whoknows.settings.live import LiveSettings
from whoknows.sources.batch import Batch
from whoknows.sources.services.live import Mark, ThreadBatch, batches
from whoknows.sources.services.service import Service
from whoknows.storage.files import checksum, locked
from whoknows.work import progress

FORMAT = 1
_FILE = "history.sqlite"
_THREADS_PER_BATCH = 5_000
_TABLES = f"""
BEGIN;
CREATE TABLE source (identity TEXT PRIMARY KEY, since REAL, cursor TEXT);
CREATE TABLE marks (
    id TEXT PRIMARY KEY, active REAL, signs TEXT, listed_in INTEGER, present INTEGER, digest TEXT
) WITHOUT ROWID;
CREATE TABLE threads (id TEXT PRIMARY KEY, content BLOB);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# A dump that is newer than a stored thread has the better copy of it.
_IN_FORCE = "WHERE NOT present OR active >= (SELECT since FROM source)"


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
    fetched = batches(service, None, settings, {}, start)
    if not (folder / _FILE).exists():
        fetched = chain([next(fetched)], fetched)  # a wrong URL or token leaves nothing behind
    with _opened(folder) as database:
        if source := database.execute("SELECT identity, cursor FROM source").fetchone():
            _check_identity(source[0], service, folder)
            if force:
                database.execute("UPDATE marks SET signs = ''")  # commits with the first batch
                settings = settings.model_copy(update={"recheck_days": 0})
            marks = database.execute("SELECT id, active, signs, listed_in, present FROM marks")
            known = {thread_id: Mark(*mark) for thread_id, *mark in marks}
            fetched = batches(service, json.loads(source[1]), settings, known, start)
        with progress(None, f"Fetching {service.name}", unit=" threads") as bar:
            for batch in fetched:
                _store(database, service, start, batch)
                bar.update(len(batch.threads))
        digest = xxhash.xxh3_128()
        for (of_thread,) in database.execute(f"SELECT digest FROM marks {_IN_FORCE} ORDER BY id"):
            digest.update(of_thread.encode())
        return digest.hexdigest()


def stored_batches(folder: Path, base: Iterable[Batch] = ()) -> Iterator[Batch]:
    """The history as it stands: `base`, less the threads that are stored here, and then those."""
    if not (folder / _FILE).exists():
        raise WhoknowsError(f"Nothing has been fetched into {folder}. Run the source again.")
    with _opened(folder) as database:
        # By activity, so that a person's latest name comes last.
        rows = database.execute(f"SELECT id FROM marks {_IN_FORCE} ORDER BY active, id")
        ids = pl.Series([thread_id for (thread_id,) in rows], dtype=pl.String)
        for batch in base:
            yield replace(
                batch,
                questions=batch.questions.filter(~pl.col("id").is_in(ids.implode())),
                answers=batch.answers.filter(~pl.col("question_id").is_in(ids.implode())),
            )
        for start in range(0, len(ids), _THREADS_PER_BATCH):
            yield _as_batch([_load(database, i) for i in ids.slice(start, _THREADS_PER_BATCH)])


@contextmanager
def _opened(folder: Path) -> Iterator[sqlite3.Connection]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _FILE
    try:
        with locked(folder / "history.lock"), closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA secure_delete = ON")  # a deleted post leaves no text behind
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(_TABLES)
            elif version != FORMAT:
                raise WhoknowsError(
                    f"{path} has format {version}, and this whoknows reads format {FORMAT}. "
                    "Upgrade whoknows."
                )
            yield database
    except sqlite3.OperationalError as error:
        raise WhoknowsError(f"Cannot use {path}: {error}. Check the disk and run again.") from None
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise WhoknowsError(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away to fetch "
            "the history again."
        ) from None


def _check_identity(stored: str, service: Service, folder: Path) -> None:
    if stored != service.identity:
        raise WhoknowsError(
            f"{folder} holds the history of {stored}, not of {service.identity}. "
            "Give this source a name of its own with --community."
        )


def _store(
    database: sqlite3.Connection, service: Service, since: float, batch: ThreadBatch
) -> None:
    contents = {t.id: json.dumps(vars(t), sort_keys=True).encode() for t in batch.threads}
    digests = {thread_id: checksum(content) for thread_id, content in contents.items()}
    with database:
        database.executemany(
            "REPLACE INTO threads VALUES (?, ?)",
            [(thread_id, zlib.compress(content)) for thread_id, content in contents.items()],
        )
        database.executemany(
            """REPLACE INTO marks VALUES (:id, :active, :signs, :listed_in, :present,
                coalesce(:digest, (SELECT digest FROM marks WHERE id = :id)))""",
            [{"id": i, "digest": digests.get(i), **m._asdict()} for i, m in batch.marks.items()],
        )
        database.execute(
            "REPLACE INTO source VALUES (?, ?, ?)",
            (service.identity, since, json.dumps(batch.cursor)),
        )


def _load(database: sqlite3.Connection, thread_id: str) -> Any:
    query = "SELECT content FROM threads WHERE id = ?"
    return json.loads(zlib.decompress(database.execute(query, (thread_id,)).fetchone()[0]))


def _as_batch(threads: list[dict[str, Any]]) -> Batch:
    tables: dict[str, Any] = {}
    for name, schema in SCHEMAS.items():
        rows = [row for thread in threads for row in thread.get(name, ())]
        as_stored = {column: pl.Int64 if kind == TIME else kind for column, kind in schema.items()}
        tables[name] = pl.DataFrame(rows, as_stored).cast(schema)
    skipped = Counter[str]()
    for thread in threads:
        skipped.update(thread["skipped"])
    return Batch(**tables, skipped=skipped)
