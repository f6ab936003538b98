"""The SQLite file that holds a fetched history: its tables, and opening it."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.storage.fetched.format1 import copy_format_1
from whoknows.storage.files import locked

FORMAT = 2
FILE = "history.sqlite"
_TABLES = (
    "CREATE TABLE properties (name TEXT PRIMARY KEY, json TEXT) WITHOUT ROWID",
    # `revision` is that of the save in which the thread's content last changed.
    """CREATE TABLE states (
        id TEXT PRIMARY KEY, active REAL, fingerprint TEXT, category TEXT, listed INTEGER,
        revision INTEGER
    ) WITHOUT ROWID""",
    "CREATE INDEX by_activity ON states (listed, active)",
    "CREATE INDEX by_category ON states (category, listed, active)",
    "CREATE INDEX by_revision ON states (revision, active)",
    "CREATE TABLE contents (id TEXT PRIMARY KEY, content BLOB)",
    "CREATE TABLE versions (revision INTEGER PRIMARY KEY, digest TEXT UNIQUE)",
)


@contextmanager
def open_database(folder: Path) -> Iterator[sqlite3.Connection]:
    """One process has it at a time. An earlier format is migrated, all at once or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / FILE
    try:
        with locked(folder / "history.lock"), closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA secure_delete = ON")  # a deleted post leaves no text behind
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise WhoknowsError(
                    f"{path} has format {version}, and this whoknows reads up to format {FORMAT}. "
                    "Upgrade whoknows."
                )
            if version < FORMAT:
                _upgrade(database, version)
            yield database
    except sqlite3.OperationalError as error:
        raise WhoknowsError(f"Cannot use {path}: {error}. Check the disk and run again.") from None
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise WhoknowsError(
            f"{path} is damaged ({error}). Restore it from a backup, or move it away to fetch "
            "the history again."
        ) from None


def _upgrade(database: sqlite3.Connection, version: int) -> None:
    with database:
        database.execute("BEGIN")
        for statement in _TABLES:
            database.execute(statement)
        if version == 1:
            copy_format_1(database)
        database.execute(f"PRAGMA user_version = {FORMAT}")
