"""How files were understood, for the user to check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from whoknows.errors import WhoknowsError

NAMES_SHOWN = 3


class DoubtfulReading(WhoknowsError):
    """The files may have been misread. It comes after the last batch, so that they can be shown."""


@dataclass(frozen=True)
class TableReading:
    name: str
    layout: str  # such as `one row a ticket`
    columns: dict[str, list[str]]  # for each field, the columns that it was read from
    unread: list[str]


@dataclass(frozen=True)
class Reading:
    format: str
    files: int
    tables: list[TableReading] = field(default_factory=list)
    answered_by: str | None = None  # `resolver` or `replies`, where tickets have resolvers
    why: str | None = None  # the figures that chose between the two
    states: dict[str, dict[str, int]] = field(default_factory=dict)  # tickets by outcome and state


def some_files(names: Sequence[str]) -> str:
    """The names of a few files; for many, how many there are of each kind."""
    if len(names) <= NAMES_SHOWN:
        return ", ".join(PurePath(name).name for name in names)
    kinds = Counter(PurePath(name).suffix.lower()[:10] or "without an ending" for name in names)
    counts = [f"{count:,} {kind}" for kind, count in kinds.most_common(NAMES_SHOWN)]
    others = ["others"] if len(kinds) > NAMES_SHOWN else []
    return f"{len(names):,} files ({', '.join(counts + others)}), such as {PurePath(names[0]).name}"
