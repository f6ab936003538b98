"""The preferences, matched with a community's people."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import Person, Preferences, folded


@dataclass(frozen=True)
class Roster:
    entries: dict[int, Person]  # by row of the people
    excused: np.ndarray  # per person: opted out, or not told apart from a namesake
    notes: list[str]

    @classmethod
    def of(
        cls, preferences: Preferences, people: pl.DataFrame, opted_out: np.ndarray | bool = False
    ) -> "Roster":
        excused = np.zeros(people.height, bool) | opted_out
        entries: dict[int, Person] = {}
        notes, shared = [], []
        for key, rows in _rows_by_key([*preferences.opt_out, *preferences.people], people).items():
            entry = preferences.people.get(key)
            if not rows:
                notes.append(f"The preferences name {key!r}, but no answerer has that id or name.")
            elif entry is None or entry.opt_out:
                continue
            elif len(rows) > 1:
                shared += rows
                ids = ", ".join(people["id"].gather(rows[:10]))
                notes.append(f"{len(rows)} people are called {key!r}. Use one of the ids {ids}.")
            elif entries.setdefault(rows[0], entry) is not entry:
                raise WhoknowsError(
                    f"The preferences have two entries for {key!r}, whose id is "
                    f"{people['id'][rows[0]]}. Join them into one."
                )
        excused[[row for row in shared if row not in entries]] = True
        return cls(entries, excused, notes)

    def caps(self, usual: int, day: date) -> np.ndarray:
        """Per person, the most questions they take in a period."""
        caps = np.full(len(self.excused), usual)
        for row, entry in self.entries.items():
            caps[row] = 0 if entry.is_away(day) else usual if entry.cap is None else entry.cap
        return np.where(self.excused, 0, caps)


def _rows_by_key(keys: list[str], people: pl.DataFrame) -> dict[str, list[int]]:
    """The row of the person with that id, or else the rows of those with that name."""
    if not keys:
        return {}
    wanted = pl.DataFrame({"key": keys, "folded": folded(pl.Series(keys))}).unique()

    def matching(column: str) -> dict[str, list[int]]:
        rows = folded(people[column]).to_frame("folded").with_row_index().join(wanted, on="folded")
        return dict(rows.group_by("key").agg(pl.col("index").sort()).rows())

    by_id, by_name = matching("id"), matching("name")
    return {key: by_id.get(key) or by_name.get(key, []) for key in keys}
