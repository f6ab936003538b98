"""The record of who was asked what, and what they replied: one SQLite file in a community's state.

A small file beside it counts its requests, so that a lost or emptied record is noticed.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from whoknows.community import TIME
from whoknows.errors import WhoknowsError
from whoknows.storage.files import checksum, locked
from whoknows.storage.workspace import Home, read_json, write_json

Reply = Literal["taken", "not_my_subject", "not_now"]

ASKS = pl.Schema(
    {
        "user_id": pl.String(),
        "question_id": pl.String(),
        "tags": pl.String(),  # `tags_checksum` of the question at the time
        "chance": pl.Float64(),
        "at": TIME,
        "reply": pl.String(),  # a `Reply`, or null
        "replied": TIME,
    }
)
# The questions that were drawn for or against the holdout, and its settings at the time.
DRAWS = pl.Schema(
    {
        "question_id": pl.String(),
        "at": TIME,
        "held_out": pl.Boolean(),
        "share": pl.Float64(),
        "days": pl.Float64(),
    }
)
# Each list of statements leads from one version to the next.
_MIGRATIONS = (
    [
        """CREATE TABLE asks (user_id TEXT, question_id TEXT, tags TEXT, chance REAL, at TEXT,
            PRIMARY KEY (user_id, question_id))""",
        "CREATE TABLE failing (user_id TEXT PRIMARY KEY)",
    ],
    [
        "UPDATE asks SET tags = tags_checksum(tags)",
        "ALTER TABLE asks ADD COLUMN reply TEXT",
        "ALTER TABLE asks ADD COLUMN replied TEXT",
        """CREATE TABLE draws (question_id TEXT PRIMARY KEY, at TEXT, held_out INTEGER, share REAL,
            days REAL)""",
    ],
)
VERSION = len(_MIGRATIONS)


def tags_checksum(tags: list[str]) -> str:
    """It tells a retag, and keeps no word of a post that may be withdrawn."""
    return checksum(json.dumps(tags).encode())


class Ask(NamedTuple):
    question_id: str
    tags: list[str]
    chance: float


class _Tally(NamedTuple):
    asks: int
    at: datetime  # no question that was sent is newer
    lost: datetime | None  # `at`, when the record was last found to be short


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
        return self._table("asks", ASKS)

    def draws(self) -> pl.DataFrame:
        return self._table("draws", DRAWS)

    def failing(self) -> set[str]:
        """The people whose last message did not go."""
        return {user_id for (user_id,) in self._read("SELECT user_id FROM failing")}

    def add(self, user_id: str, asks: Sequence[Ask], at: datetime) -> None:
        """Call it before sending, so that a crash can lose a message but never repeat one."""
        rows = [
            (user_id, id_, tags_checksum(tags), chance, at.isoformat())
            for id_, tags, chance in asks
        ]
        with self._transaction() as database:
            database.executemany("INSERT INTO asks VALUES (?, ?, ?, ?, ?, NULL, NULL)", rows)
            database.execute("DELETE FROM failing WHERE user_id = ?", [user_id])

    def withdraw(self, user_id: str, asks: Sequence[Ask]) -> None:
        """The message did not go."""
        rows = [(user_id, ask.question_id) for ask in asks]
        with self._transaction() as database:
            database.executemany("DELETE FROM asks WHERE user_id = ? AND question_id = ?", rows)
            database.execute("INSERT OR IGNORE INTO failing VALUES (?)", [user_id])

    def reply(self, user_id: str, question_id: str, reply: Reply | None) -> None:
        """None takes a reply back. A question that this person was not sent is passed over."""
        replied = reply and datetime.now(UTC).isoformat()
        with self._transaction() as database:
            database.execute(
                "UPDATE asks SET reply = ?, replied = ? WHERE user_id = ? AND question_id = ?",
                [reply, replied, user_id, question_id],
            )

    def add_draws(self, draws: pl.DataFrame) -> None:
        rows = [(id_, at.isoformat(), *rest) for id_, at, *rest in draws.rows()]
        if rows:
            with self._transaction() as database:
                database.executemany("INSERT INTO draws VALUES (?, ?, ?, ?, ?)", rows)

    def lost_until(self) -> datetime | None:
        """If requests are missing from the record: any question up to this time may have gone."""
        tally = self._tally()
        return tally and (tally.at if self._count() < tally.asks else tally.lost)

    def update_tally(self, at: datetime, sent: bool) -> None:
        """Call it, with the turn held, before a digest and after each message that went."""
        old, lost = self._tally(), self.lost_until()
        # No time lies after `at`, unless it was written under a wrong clock.
        new = _Tally(
            self._count(), min(old.at, at) if old and not sent else at, lost and min(lost, at)
        )
        if new != old and (old or new.asks):
            stored = {"asks": new.asks, "at": str(new.at), "lost": new.lost and str(new.lost)}
            write_json(self._tally_file, stored)

    @property
    def _tally_file(self) -> Path:
        return self.home.state / "tally.json"

    def _tally(self) -> _Tally | None:
        def parse(stored: dict[str, Any]) -> _Tally:
            lost = stored["lost"] and datetime.fromisoformat(stored["lost"])
            return _Tally(int(stored["asks"]), datetime.fromisoformat(stored["at"]), lost)

        return read_json(self._tally_file, parse) if self._tally_file.exists() else None

    def _count(self) -> int:
        return sum(count for (count,) in self._read("SELECT count(*) FROM asks"))

    def _table(self, name: str, schema: pl.Schema) -> pl.DataFrame:
        rows = self._read(f"SELECT {', '.join(schema)} FROM {name} ORDER BY rowid")
        times = [column for column, kind in schema.items() if kind == TIME]
        stored = pl.DataFrame(rows, schema | dict.fromkeys(times, pl.String()), orient="row")
        parsed = pl.col(times).str.to_datetime("%+", time_unit="us", time_zone="UTC")
        return stored.with_columns(parsed)

    def _read(self, query: str) -> list[Any]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            return database.execute(query).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                if _version(database) < VERSION:
                    _migrate(database)
                if _version(database) > VERSION:
                    raise WhoknowsError(
                        f"{self.path} was written by a newer whoknows. Upgrade whoknows."
                    )
                yield database
        except sqlite3.OperationalError as error:
            raise WhoknowsError(
                f"{self.path} cannot be used: {error}. Check its disk and its permissions."
            ) from None
        except sqlite3.DatabaseError as error:
            raise WhoknowsError(
                f"{self.path} is damaged ({error}). Restore it from a backup. If you move it "
                "away, digests go on with new questions only."
            ) from None


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _migrate(database: sqlite3.Connection) -> None:
    database.create_function("tags_checksum", 1, lambda tags: tags_checksum(json.loads(tags)))
    database.execute("PRAGMA secure_delete = ON")
    database.execute("BEGIN IMMEDIATE")
    for statements in _MIGRATIONS[_version(database) :]:  # another process may have been quicker
        for statement in statements:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {_version(database) + 1}")
    database.commit()
