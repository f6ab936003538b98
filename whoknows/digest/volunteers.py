"""What each person wants: the operator's preferences and their own choices, by catalogue row."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from whoknows.digest.topics import TopicFilter, TopicRule
from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import Advisor
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.preferences import Person, read_preferences, rows_named
from whoknows.storage.choices import Choices, read_choices


@dataclass(frozen=True)
class Volunteers:
    """Where both the operator and the person have set a limit, both limits hold."""

    excused: np.ndarray  # per person: opted out, or not told apart from a namesake
    entries: dict[int, Person] = field(default_factory=dict)
    choices: dict[int, Choices] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on entries that fit no one person

    @classmethod
    def of(cls, advisor: Advisor) -> "Volunteers":
        home, people = advisor.home, advisor.catalogue.people
        preferences, excused = read_preferences(home.preferences_file), ~advisor.allowed()
        entries: dict[int, Person] = {}
        notes, shared = [], []
        for key, rows in rows_named(home, people).entries.items():
            if not rows:
                notes.append(f"The preferences name {key!r}, but no answerer has that id or name.")
            elif len(rows) > 1:
                shared += rows
                ids = ", ".join(people["id"].gather(rows[:10]))
                notes.append(f"{len(rows)} people are or were called {key!r}. Use an id: {ids}.")
            elif rows[0] in entries:
                raise WhoknowsError(
                    f"The preferences have two entries for {key!r}, whose id is "
                    f"{people['id'][rows[0]]}. Join them into one."
                )
            else:
                entries[rows[0]] = preferences.people[key]
        excused[[row for row in shared if row not in entries]] = True
        topics = {topic for one in entries.values() for topic in (*one.topics, *one.not_topics)}
        notes += [
            f"The preferences name the topic {topic!r}, but no question has it."
            for topic in TopicFilter(advisor.catalogue).unknown(sorted(topics))
        ]
        chosen = read_choices(home)
        choices = {row: chosen[id_] for row, id_ in enumerate(people["id"]) if id_ in chosen}
        return cls(excused, entries, choices, notes)

    def absent(self, day: date) -> np.ndarray:
        """Per person, whether they are excused or away."""
        absent = self.excused.copy()
        for row, entry in self.entries.items():
            absent[row] |= entry.is_away(day)
        for row, chosen in self.choices.items():
            absent[row] |= bool(chosen.away and chosen.away[0] <= day <= chosen.away[1])
        return absent

    def period_caps(self, usual: int) -> np.ndarray:
        caps = np.full(len(self.excused), usual)
        for row, entry in self.entries.items():
            caps[row] = usual if entry.cap is None else entry.cap
        return caps

    def weekly_caps(self, usual: np.ndarray) -> np.ndarray:
        given: dict[int, int] = {}
        for row, wishes in self._wishes():
            if wishes.per_week is not None:
                given[row] = min(wishes.per_week, given.get(row, wishes.per_week))
        caps = usual.copy()
        caps[list(given)] = list(given.values())
        return caps

    def topic_filter(self, catalogue: Catalogue) -> TopicFilter:
        rules = (TopicRule(row, one.topics, one.not_topics) for row, one in self._wishes())
        return TopicFilter(catalogue, rules)

    def _wishes(self) -> list[tuple[int, Person | Choices]]:
        return [*self.entries.items(), *self.choices.items()]
