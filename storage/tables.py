"""A community's tables on disk. Rows lie in the order they came, and are read back oldest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from whoknows.community import SCHEMAS, Community, Kind, conform
from whoknows.storage.parts import Part, scan

# A source read in the wrong time zone is up to 14 hours ahead. Past a day, a date is a mistake.
LEEWAY = timedelta(days=1)
ORDER = {
    "questions": ["created", "id"],
    "answers": ["created", "id"],
    "comments": ["created", "id"],
    "people": ["id"],
    "votes": ["at", "post_id", "kind"],
}
# What people may be shown of each row. If any of it changes, the old version is withdrawn.
SHOWN = {
    "questions": ["id", "asker_id", "title", "body", "tags"],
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
    next_due: datetime | None  # the earliest post that was left out for being in the future

    def community(self, bodies: bool = True) -> Community:
        """Without `bodies` they are null, and never read."""
        return Community(**{name: self.table(name, bodies) for name in SCHEMAS})

    def table(self, name: str, bodies: bool = True) -> pl.DataFrame:
        columns = [column for column in SCHEMAS[name] if bodies or column != "body"]
        return conform(self.scan(name).select(columns).collect().sort(ORDER[name]), SCHEMAS[name])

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
    return scan(parts) if parts else SCHEMAS[name].to_frame(eager=False)
