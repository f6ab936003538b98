"""A community's tables on disk. Rows lie in the order they came, and are read back oldest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.community import SCHEMAS, Community, Kind, mentions, text_hash
from whoknows.storage.parts import Part, scan

# A source read in the wrong time zone is up to 14 hours ahead. Past a day, a date is a mistake.
LEEWAY = timedelta(days=1)
POSTS = "questions", "answers", "comments"
HASHED = "questions", "answers"  # these are stored with their `text_hash`
MENTIONING = "questions", "comments"  # and these with their `mentions`
POSTS_AT_ONCE = 100_000
ORDER = {
    "questions": ["created", "id"],
    "answers": ["created", "id"],
    "comments": ["created", "id"],
    "people": ["id"],
    "votes": ["at", "post_id", "kind"],
}
# What people may be shown of each row. If any of it changes, the old version is withdrawn.
SHOWN = {
    "questions": ["id", "asker_id", "text_hash"],
    "answers": ["question_id", "author_id"],
    "people": ["id", "name"],
}


@dataclass(frozen=True)
class Summary:
    """What a source holds, in plain JSON values."""

    questions: int
    answers: int
    answerers: int
    comments: int
    kind: Kind
    first: str  # the times of the oldest and the newest post
    last: str
    skipped: dict[str, int]  # rows left out, by reason
    examples: dict[str, list[str]]  # the first few of those, by line or id
    notes: list[str]


@dataclass(frozen=True)
class Tables:
    summary: Summary
    parts: dict[str, list[Part]]  # by table
    sizes: dict[str, list[int]]  # the rows in each
    next_due: datetime | None  # the earliest post that was left out for being in the future
    fetched: str | None = None  # which version of a live service's history they hold
    # Of each part's rows. The next version needs them to tell, before compressing, what it shares.
    fingerprints: dict[str, list[str]] = field(default_factory=dict)

    def community(self) -> Community:
        return Community(**{name: self.table(name) for name in SCHEMAS})

    def outline(self, columns: dict[str, tuple[str, ...]]) -> Community:
        """Only those columns of the posts, which may be derived ones such as `text_hash`."""
        return Community(**{name: self.table(name, columns.get(name)) for name in SCHEMAS})

    def table(self, name: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
        rows = self.scan(name).select(columns or SCHEMAS[name].names()).collect()
        order = self.order(name)
        return rows if (order[1:] > order[:-1]).all() else rows[order]

    def rows(self, name: str, rows: np.ndarray) -> pl.DataFrame:
        """Those rows of the table, with their bodies. Only the parts that hold them are read."""
        stored, starts = self.order(name)[rows], np.cumsum([0, *self.sizes[name]])
        holders = np.searchsorted(starts, stored, "right") - 1
        read, places = np.unique(holders, return_inverse=True)
        offsets = np.cumsum([0, *np.diff(starts)[read]])
        frame = scan_table(name, [self.parts[name][at] for at in read]).select(
            SCHEMAS[name].names()
        )
        return frame.collect()[offsets[places] + stored - starts[holders]]

    def pieces(self, shard: int = 0, shards: int = 1) -> Iterator[Community]:
        """A share of the posts, some at a time, in the order in which they are stored."""
        count = -(-sum(sum(self.sizes[name]) for name in POSTS) // (POSTS_AT_ONCE * shards))

        def piece(name: str, number: int) -> pl.DataFrame:
            start, stop = (
                len(self.parts[name]) * n // (count * shards) for n in (number, number + 1)
            )
            return scan_table(name, self.parts[name][start:stop]).collect()

        for number in range(shard * count, (shard + 1) * count):
            yield Community(**{name: piece(name, number) for name in POSTS})

    def order(self, name: str) -> np.ndarray:
        """The stored rows' numbers, oldest first."""
        if name not in self._orders:
            order = self.scan(name).select(pl.arg_sort_by(ORDER[name])).collect()
            self._orders[name] = order.to_series().to_numpy()
        return self._orders[name]

    @cached_property
    def _orders(self) -> dict[str, np.ndarray]:
        return {}

    def scan(self, name: str) -> pl.LazyFrame:
        return scan_table(name, self.parts[name])

    def is_outdated(self) -> bool:
        """Whether the same source would give other rows, now that the clock has moved."""
        horizon = datetime.now(UTC) + LEEWAY
        is_due = self.next_due is not None and self.next_due <= horizon
        return is_due or datetime.fromisoformat(self.summary.last) > horizon

    def withdraws_from(self, earlier: "Tables") -> bool:
        """Whether anything that could be shown of the earlier tables is gone or changed here."""

        def hashes(name: str, ours: Tables, theirs: Tables) -> pl.Series:
            differing = sorted({*ours.parts[name]} - {*theirs.parts[name]}, key=str)
            return scan_table(name, differing).select(pl.struct(SHOWN[name]).hash()).collect()[:, 0]

        return any(
            not hashes(name, earlier, self).is_in(hashes(name, self, earlier).implode()).all()
            for name in SHOWN
        )


def scan_table(name: str, parts: Sequence[Part]) -> pl.LazyFrame:
    return scan(parts) if parts else as_stored(name, SCHEMAS[name].to_frame()).lazy()


def as_stored(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(mentions(rows)) if name in MENTIONING else rows
    return rows.with_columns(text_hash(rows)) if name in HASHED else rows
