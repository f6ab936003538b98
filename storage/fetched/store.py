"""The threads of a fetched history. Running totals spare a save any work on the other threads."""

import json
import sqlite3
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import xxhash
from pydantic import BaseModel

from whoknows.sources.services.history import Cursor, ThreadState
from whoknows.sources.services.threads import Thread
from whoknows.sources.services.tickets import ticket_counts

_VERSIONS_KEPT = 1_000  # after so many changes, `changes_since` can no longer tell
_EXAMPLES = 3
_AMONG = "id IN (SELECT value FROM json_each(?))"


class _Totals(BaseModel):
    digest: int = 0  # the threads' hashes under XOR, so that each can be taken out again
    revision: int = 0
    threads: int = 0
    listed: Counter[str] = Counter()  # by category
    skipped: Counter[str] = Counter()  # rows, by reason
    examples: dict[str, list[str]] = {}  # a few threads for each of those reasons
    tickets: Counter[str] = Counter()  # see `ticket_counts`

    def count_state(self, state: ThreadState, sign: int) -> None:
        self.threads += sign
        self.listed[state.category] += sign * state.listed

    def count_content(self, content: bytes, sign: int) -> None:
        self.digest ^= xxhash.xxh3_128_intdigest(content)
        thread = Thread(**json.loads(content))
        self.skipped.update({reason: sign * n for reason, n in thread.skipped.items()})
        for reason in thread.skipped:
            others = [i for i in self.examples.get(reason, ()) if i != thread.id]
            self.examples[reason] = [*others, thread.id][:_EXAMPLES] if sign > 0 else others
        self.tickets.update({name: sign * n for name, n in ticket_counts(thread).items()})


class Store:
    """A `history.History`. Each public method that writes is one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._properties = dict(database.execute("SELECT name, json FROM properties"))
        self._totals = _Totals.model_validate(self._get("totals") or {})

    @property
    def identity(self) -> str | None:
        return self._get("identity")

    @property
    def since(self) -> float:
        return self._get("since") or 0

    @property
    def size(self) -> int:
        return self._totals.threads

    @property
    def categories(self) -> Mapping[str, int]:
        return dict(self._totals.listed)

    @property
    def skipped(self) -> dict[str, int]:
        return dict(+self._totals.skipped)

    @property
    def examples(self) -> dict[str, list[str]]:
        found = self._totals.examples.items()
        return {reason: [f"thread {i}" for i in ids] for reason, ids in found if ids}

    @property
    def tickets(self) -> dict[str, int]:
        return dict(+self._totals.tickets)

    def begin(self, identity: str, since: float, force: bool) -> None:
        """Prepare for a read. Another `since`, or `force`, starts it from the beginning."""
        with self._database:
            cursor = self.load_cursor()
            if since != self.since:
                # A dump that is newer than a stored thread has the better copy of it.
                self._forget(self._ids("listed = 1 AND active < ?", since))
            if force:
                self._database.execute("UPDATE states SET fingerprint = ''")
            if force or since != self.since:
                cursor = Cursor(categories=cursor.categories)
            self.put(identity=identity, since=float(since), cursor=cursor.model_dump())

    def states(self, ids: Collection[str]) -> dict[str, ThreadState]:
        query = f"SELECT id, {', '.join(ThreadState._fields)} FROM states WHERE {_AMONG}"
        rows = self._database.execute(query, [json.dumps(list(ids))])
        return {thread_id: ThreadState(*state) for thread_id, *state in rows}

    def active_between(self, after: float, until: float) -> list[str]:
        return self._ids("listed = 1 AND active > ? AND active <= ?", after, until)

    def in_category(self, category: str, listed: bool) -> list[str]:
        return self._ids("category = ? AND listed = ?", category, listed)

    def changed_after(self, revision: int) -> list[str]:
        """In the order in which they were read, so that a person's latest name comes last."""
        return self._ids("revision > ?", revision, order="revision, active, id")

    def threads(self, ids: Sequence[str]) -> list[Thread]:
        contents = self._contents(ids)
        return [Thread(**json.loads(contents[i])) for i in ids if i in contents]

    def save(self, states: Mapping[str, ThreadState], threads: Sequence[Thread]) -> None:
        with self._database:
            self.write(states, threads)

    def load_cursor(self) -> Cursor:
        return Cursor.model_validate(self._get("cursor") or {})

    def save_cursor(self, cursor: Cursor) -> None:
        with self._database:
            self.put(cursor=cursor.model_dump())

    def publish_version(self) -> str:
        """The digest of the content, which `revision_of` knows from now on."""
        digest = f"{self._totals.digest:032x}"
        if self.revision_of(digest) is None:
            with self._database as database:
                database.execute(
                    "REPLACE INTO versions VALUES (?, ?)", (self._totals.revision, digest)
                )
                database.execute(
                    "DELETE FROM versions WHERE revision <= "
                    "(SELECT revision FROM versions ORDER BY revision DESC LIMIT 1 OFFSET ?)",
                    [_VERSIONS_KEPT],
                )
        return digest

    def revision_of(self, digest: str) -> int | None:
        query = "SELECT revision FROM versions WHERE digest = ?"
        return next((revision for (revision,) in self._database.execute(query, [digest])), None)

    def write(self, states: Mapping[str, ThreadState], threads: Sequence[Thread]) -> None:
        """`save`, within the caller's transaction."""
        database, totals = self._database, self._totals
        contents = {t.id: json.dumps(vars(t), sort_keys=True).encode() for t in threads}
        old_contents, old_states = self._contents(contents), self.states(states)
        changed = {i: content for i, content in contents.items() if content != old_contents.get(i)}
        totals.revision += bool(changed)
        for thread_id, content in changed.items():
            if thread_id in old_contents:
                totals.count_content(old_contents[thread_id], -1)
            totals.count_content(content, +1)
            packed = zlib.compress(content)
            database.execute("REPLACE INTO contents VALUES (?, ?)", (thread_id, packed))
        for thread_id, state in states.items():
            if state == old_states.get(thread_id) and thread_id not in changed:
                continue
            if thread_id in old_states:
                totals.count_state(old_states[thread_id], -1)
            totals.count_state(state, +1)
            database.execute(
                "REPLACE INTO states VALUES "
                "(?, ?, ?, ?, ?, coalesce(?, (SELECT revision FROM states WHERE id = ?)))",
                (thread_id, *state, totals.revision if thread_id in changed else None, thread_id),
            )
        self.put(totals=totals.model_dump())

    def put(self, **properties: Any) -> None:
        """Write those that differ, within the caller's transaction."""
        for name, value in properties.items():
            if json.loads(text := json.dumps(value)) != self._get(name):
                self._properties[name] = text
                self._database.execute("REPLACE INTO properties VALUES (?, ?)", (name, text))

    def _get(self, name: str) -> Any:
        return json.loads(self._properties.get(name, "null"))

    def _forget(self, ids: Sequence[str]) -> None:
        """These threads leave no trace, so the changes since any version can no longer be told."""
        for thread_id in ids:
            self._totals.count_state(self.states([thread_id])[thread_id], -1)
            self._totals.count_content(self._contents([thread_id])[thread_id], -1)
        for table in ("states", "contents"):
            self._database.execute(f"DELETE FROM {table} WHERE {_AMONG}", [json.dumps(ids)])
        self._database.execute("DELETE FROM versions")
        self.put(totals=self._totals.model_dump())

    def _ids(self, condition: str, *values: object, order: str = "active DESC") -> list[str]:
        query = f"SELECT id FROM states WHERE {condition} ORDER BY {order}"
        return [thread_id for (thread_id,) in self._database.execute(query, values)]

    def _contents(self, ids: Collection[str]) -> dict[str, bytes]:
        query = f"SELECT id, content FROM contents WHERE {_AMONG}"
        rows = self._database.execute(query, [json.dumps(list(ids))])
        return {thread_id: zlib.decompress(content) for thread_id, content in rows}
