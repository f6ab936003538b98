"""What the ranker sees of each person on a shortlist. Training, replay and serving all use this.

Most signals are logarithms, so that a linear model can multiply their effects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whoknows.history import Questions
from whoknows.routing.evidence import ACTIVITY, FACETS, HALF_YEAR, YEARS, Evidence
from whoknows.routing.facet import Reading
from whoknows.routing.knowledge import Knowledge
from whoknows.routing.shortlist import Shortlist
from whoknows.routing.timeline import DAY, microseconds

GROUPS = ("activity", "time of day", "tags", "words", "topics", "iglms", "votes", "asker")
STALEST = 14.0  # days; an older state counts as this old, so an old dump still gives sense

Named = Iterator[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Signals:
    people: np.ndarray  # questions × places, padded with -1
    names: list[str]  # "group: signal"
    values: np.ndarray  # questions × signals × places

    @classmethod
    def of(
        cls, evidence: Evidence, knowledge: Knowledge, questions: Questions, size: int
    ) -> "Signals":
        shortlist = Shortlist.of(evidence, questions, size)
        named = dict(_Reader(evidence, knowledge, questions, shortlist).all())
        values = np.empty((len(questions), len(named), size), np.float32)
        for column, signal in enumerate(named.values()):
            values[:, column] = signal
        return cls(shortlist.people, list(named), values)

    @classmethod
    def stack(cls, parts: list["Signals"]) -> "Signals":
        people = np.concatenate([part.people for part in parts])
        return cls(people, parts[0].names, np.concatenate([part.values for part in parts]))

    def __getitem__(self, rows: slice | np.ndarray) -> "Signals":
        return Signals(self.people[rows], self.names, self.values[rows])

    def without(self, group: str | None) -> "Signals":
        return self.only([name for name in self.names if not name.startswith(f"{group}:")])

    def only(self, names: list[str]) -> "Signals":
        if names == self.names:
            return self
        columns = [self.names.index(name) for name in names]
        return Signals(self.people, names, self.values.take(columns, axis=1))


@dataclass(frozen=True)
class _Reader:
    evidence: Evidence
    knowledge: Knowledge
    questions: Questions
    shortlist: Shortlist

    def all(self) -> Named:
        groups = {
            "shortlist": [("share", _log(self.shortlist.shares, 1e-4))],
            "question": self.question(),
            "activity": self.activity(),
            "time of day": self.time_of_day(),
            "tags": self.tags(),
            "words": self.words(),
            "topics": self.facet("topics", smoothing=10),
            "iglms": self.iglms(),
            "votes": self.votes(),
            "asker": self.asker(),
        }
        for group, signals in groups.items():
            yield from ((f"{group}: {name}", values) for name, values in signals)

    def question(self) -> Named:
        """The same for everyone: these tell the trees which other signals to trust."""
        created, features = self.questions.table["created"], self.shortlist.features
        stale = np.clip(microseconds(created) / DAY - self.shortlist.moments.clocks, 0, STALEST)
        yield "dated", created.is_not_null().to_numpy()[:, None]
        yield "staleness", _log(np.where(created.is_null(), 0.5, stale), 0.003)[:, None]
        yield "tags", self.readings["tags"].known()[:, None]
        yield "words", _log(self.questions.words.sum(axis=1), 1)[:, None]
        yield "asker", (features["asker's standing"] @ np.arange(1, 5))[:, None]

    def activity(self) -> Named:
        moments = self.shortlist.moments
        answers, idle = self.answers
        for fading, count in zip(ACTIVITY, answers, strict=True):
            yield f"answers over {fading:g} days", _log(count, 0.1)
        yield "minutes idle", _log(np.minimum(idle, 3000), 0.003)
        yield "days idle", _log(np.minimum(idle, 3000), 1)
        tenure = moments.clocks[:, None] - moments.days.take(
            self.evidence.arrivals[self.people], mode="clip"
        )
        yield "tenure", _log(np.maximum(tenure, 0), 1)
        *habits, delays = self.evidence.habits.read(self.people, moments)[0]
        yield from ((f"habit {number}", _log(count, 0.3)) for number, count in enumerate(habits))
        yield "delay", delays / (self.answers_over(HALF_YEAR) + 1)
        asking = self.evidence.asking.read(self.people, moments)[0]
        yield from ((f"asking {number}", _log(count, 0.3)) for number, count in enumerate(asking))

    def time_of_day(self) -> Named:
        yield from self.facet("hour", smoothing=3)
        yield "hour focus", self.focus("hour")
        yield from self.facet("weekend", smoothing=5)

    def tags(self) -> Named:
        tags = self.readings["tags"]
        yield from self.facet("tags", smoothing=5)
        yield "focus", self.focus("tags")
        yield "share", _log(tags.mean(tags.counts[-1] / (tags.totals[-1] + 1)), 1e-3)
        yield "coverage", self.coverage("tags")
        yield "recency", self.recency("tags")

    def words(self) -> Named:
        for name in ("words", "title"):
            yield from self.facet(name, smoothing=10)
            yield f"{name} coverage", self.coverage(name)
        words = self.readings["words"]
        yield (
            "cosine",
            words.mean(np.sqrt(words.counts[-1])) / np.sqrt(self.answers_over(YEARS) + 1),
        )

    def iglms(self) -> Named:
        scores, usual = self.knowledge.read(self.questions.skills, self.people)
        score = _log(np.maximum(scores, 0), 0.002)
        yield "score", score
        yield "above usual", score - _log(np.maximum(usual, 0), 0.002)

    def votes(self) -> Named:
        votes = self.evidence.votes.read(self.people, self.shortlist.moments)[0]
        voted = votes.any(axis=(0, 2))[:, None]
        for kind, count in zip(("up", "down", "accepted"), votes, strict=True):
            yield kind, voted * np.log((count + 0.5) / (self.answers_over(HALF_YEAR) + 2))

    def asker(self) -> Named:
        yield "coverage", self.coverage("asker")
        yield "recency", self.recency("asker")
        yield from self.facet("asker's standing", smoothing=10)

    def facet(self, name: str, smoothing: float) -> Named:
        """Query likelihood with Dirichlet smoothing, as a log ratio per feature against the site.

        P(f|person) / P(f) = (count / P(f) + μ) / (answers + μ)
        """
        reading = self.readings[name]
        for fading, counts, totals in zip(
            FACETS[name], reading.counts, reading.totals, strict=True
        ):
            rarity = (self.site[ACTIVITY.index(fading)][reading.rows] + 1) / (totals + 0.5)
            dilution = _log(self.answers_over(fading), smoothing)[reading.rows]
            ratios = _log(counts * rarity, smoothing) - dilution
            yield f"likelihood of {name} over {fading:g} days", reading.mean(ratios)

    def focus(self, name: str) -> np.ndarray:
        """The share of a person's answers that have the question's features."""
        reading = self.readings[name]
        return _log(
            reading.mean(reading.counts[-1]) / (self.answers_over(FACETS[name][-1]) + 1), 0.02
        )

    def coverage(self, name: str) -> np.ndarray:
        """The share of the question's features that a person has ever answered."""
        reading = self.readings[name]
        return reading.mean(np.sign(reading.counts[-1]))

    def recency(self, name: str) -> np.ndarray:
        reading = self.readings[name]
        return reading.mean(np.log1p(1000 / (reading.ages + 0.1)))

    def answers_over(self, fading: float) -> np.ndarray:
        return self.answers[0][ACTIVITY.index(fading)]

    @cached_property
    def people(self) -> np.ndarray:
        return np.maximum(self.shortlist.people, 0)  # padding reads as anyone, and is dropped later

    @cached_property
    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.evidence.activity.read(self.people, self.shortlist.moments)

    @cached_property
    def site(self) -> np.ndarray:
        everyone = np.zeros((len(self.questions), 1), int)
        return self.evidence.site.read(everyone, self.shortlist.moments)[0]

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {
            name: facet.read(self.shortlist.features[name], self.shortlist.moments, self.people)
            for name, facet in self.evidence.facets.items()
        }


def _log(values: np.ndarray, floor: float) -> np.ndarray:
    return np.log(values + floor)
