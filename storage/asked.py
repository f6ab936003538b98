"""The record of who was asked what: one SQLite file in a community's state."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from whoknows.community import TIME
from whoknows.errors import WhoknowsError
from whoknows.storage.files import locked
from whoknows.storage.workspace import Home

VERSION = 1
ASKS = pl.Schema(
    {
        "user_id": pl.String(),
        "question_id": pl.String(),
        "tags": pl.List(pl.String),  # the question's, at the time
        "chance": pl.Float64(),
        "at": TIME,
    }
)
_CREATE = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS asks (
        user_id TEXT, question_id TEXT, tags TEXT, chance REAL, at TEXT,
        PRIMARY KEY (user_id, question_id)
    );
    CREATE TABLE IF NOT EXISTS failing (user_id TEXT PRIMARY KEY);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Ask(NamedTuple):
    question_id: str
    tags: list[str]
    chance: float


@dataclass(frozen=True)
class Record:
    home: Home

    @property
    def path(self) -> Path:
        return self.home.state / "asked.sqlite"

    def turn(self) -> AbstractContextManager[object]:
        """The lock that a digest holds from reading the record until its last message."""
        return locked(self.home.state / ".asked.lock")

    def asks(self) -> pl.DataFrame:
        rows = self._read(f"SELECT {', '.join(ASKS)} FROM asks ORDER BY rowid")
        stored = pl.DataFrame(rows, dict(ASKS, tags=pl.String, at=pl.String), orient="row")
        return stored.with_columns(
            pl.col("tags").str.json_decode(ASKS["tags"]),
            pl.col("at").str.to_datetime("%+", time_unit="us", time_zone="UTC"),
        )

    def failing(self) -> set[str]:
        """The people whose last message did not go."""
        return {user_id for (user_id,) in self._read("SELECT user_id FROM failing")}

    def add(self, user_id: str, asks: Sequence[Ask], at: datetime) -> None:
        """Call it before sending, so that a crash can lose a message but never repeat one."""
        rows = [
            (user_id, id_, json.dumps(tags), chance, at.isoformat()) for id_, tags, chance in asks
        ]
        with self._transaction() as database:
            database.executemany("INSERT INTO asks VALUES (?, ?, ?, ?, ?)", rows)
            database.execute("DELETE FROM failing WHERE user_id = ?", [user_id])

    def withdraw(self, user_id: str, asks: Sequence[Ask]) -> None:
        """The message did not go."""
        rows = [(user_id, ask.question_id) for ask in asks]
        with self._transaction() as database:
            database.executemany("DELETE FROM asks WHERE user_id = ? AND question_id = ?", rows)
            database.execute("INSERT OR IGNORE INTO failing VALUES (?)", [user_id])

    def _read(self, query: str) -> list[Any]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            return database.execute(query).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > VERSION:
                    raise WhoknowsError(
                        f"{self.path} was written by a newer whoknows. Upgrade whoknows."
                    )
                if version == 0:
                    database.executescript(_CREATE)
                yield database
        except sqlite3.OperationalError as error:
            raise WhoknowsError(
                f"{self.path} cannot be used: {error}. Check its disk and its permissions."
            ) from None
        except sqlite3.DatabaseError as error:
            raise WhoknowsError(
                f"{self.path} is damaged ({error}). Restore it from a backup. If you move it "
                "away, people may be asked again about the questions that are still open."
            ) from None
