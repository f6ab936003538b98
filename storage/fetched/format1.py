"""The migration of a history in format 1."""

import json
import sqlite3
import zlib
from dataclasses import replace

from whoknows.sources import http
from whoknows.sources.services.history import Cursor, ThreadState
from whoknows.sources.services.threads import Thread, person
from whoknows.storage.fetched.store import Store

_THREADS_AT_A_TIME = 1_000
# Format 1 did not record categories. No forum has this one, so the next read looks its topics up.
_UNKNOWN_DISCOURSE_CATEGORY = "0"


def copy_format_1(database: sqlite3.Connection) -> None:
    """The fingerprints stay empty, so the next recheck fetches each thread with the new fields."""
    if source := database.execute("SELECT identity, since, cursor FROM source").fetchone():
        identity, since, old_cursor = source[0], source[1], json.loads(source[2])
        category = _UNKNOWN_DISCOURSE_CATEGORY if identity.startswith("discourse ") else ""
        store = Store(database)
        rows = database.execute(
            "SELECT active, content FROM marks JOIN threads USING (id) "
            "WHERE NOT present OR active >= ? ORDER BY active, id",
            [since],
        )
        while chunk := rows.fetchmany(_THREADS_AT_A_TIME):
            threads = [_thread(content) for _, content in chunk]
            states = {
                thread.id: ThreadState(active, "", category, not thread.is_withdrawn)
                for (active, _), thread in zip(chunk, threads, strict=True)
            }
            store.write(states, threads)
        watermark = old_cursor["floor"]  # of a read that was interrupted
        if watermark is None:
            query = "SELECT max(active) FROM marks WHERE active <= ?"
            watermark = database.execute(query, [http.clock.time()]).fetchone()[0] or 0
        store.put(identity=identity, since=since, cursor=Cursor(watermark=watermark).model_dump())
    for table in ("source", "marks", "threads"):
        database.execute(f"DROP TABLE {table}")


def _thread(content: bytes) -> Thread:
    thread = Thread(**json.loads(zlib.decompress(content)))
    return replace(thread, people=[person(p["id"], p["name"], p["url"]) for p in thread.people])
