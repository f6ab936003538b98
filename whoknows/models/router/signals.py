"""What the ranker sees of each person on a shortlist. Training, replay and serving all use this.

Most signals are logarithms, so that a linear model can multiply their effects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from whoknows.asof.moments import DAY, microseconds
from whoknows.community import VOTE_KIND
from whoknows.history import Questions
from whoknows.models.router.evidence import (
    ACTIVITY,
    ASKING,
    FACETS,
    HABITS,
    HALF_YEAR,
    YEARS,
    Evidence,
)
from whoknows.models.router.facet import Reading
from whoknows.models.router.features import places_in
from whoknows.models.router.knowledge import Knowledge
from whoknows.models.router.likeness import dots
from whoknows.models.router.shortlist import Shortlist
from whoknows.text.tfidf import tfidf

GROUPS = ("activity", "time of day", "tags", "words", "likeness", "iglms", "votes", "asker")
STALEST = 14.0  # days; an older state counts as this old, so an old dump still gives sense
USUAL_STALENESS = 0.25  # days; taken where a question has no time
LONGEST_IDLE = 3000.0  # days
REGULAR = 20  # answers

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

    def without(self, group: str) -> "Signals":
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
            "activity": chain(self.activity(), self.absence(), self.habits()),
            "time of day": self.time_of_day(),
            "tags": self.tags(),
            "words": self.words(),
            "likeness": self.likeness(),
            "iglms": self.iglms(),
            "votes": self.votes(),
            "asker": self.asker(),
        }
        for group, signals in groups.items():
            yield from ((f"{group}: {name}", values) for name, values in signals)

    def question(self) -> Named:
        """The same for everyone: they calibrate, and tell the trees which signals to trust."""
        created, features = self.questions.table["created"], self.shortlist.features
        site = np.zeros((len(created), 1), int)
        asked, answers = self.evidence.pace.read(site, self.shortlist.moments)[0]
        yield "answer rate", np.log((answers + 5) / (asked + 5))
        yield "dated", created.is_not_null().to_numpy()[:, None]
        yield "staleness", _log(self.staleness, 0.003)
        yield "tags", self.readings["tags"].known()[:, None]
        yield "words", _log(self.questions.words.sum(axis=1), 1)[:, None]
        yield "asker", (features["standing"] @ np.arange(1, 5))[:, None]

    def activity(self) -> Named:
        moments = self.shortlist.moments
        answers, idle = self.answers
        for fading, count in zip(ACTIVITY, answers, strict=True):
            # Who was around an hour before the last post says little a week later.
            lasting = np.exp(self.staleness / (-2 * fading))
            yield f"answers over {fading:g} days", _log(count * lasting, 0.1)
        arrived = moments.days.take(self.evidence.arrivals[self.people], mode="clip")
        tenure = np.maximum(moments.clocks[:, None] - arrived, 0)
        yield "tenure", _log(tenure, 1)
        # Many answer on one visit and never come back.
        yield "days from first answer to last", _log(np.maximum(tenure - idle, 0), 0.1)

    def absence(self) -> Named:
        def until_asked(days: np.ndarray, floor: float) -> np.ndarray:
            return _log(np.minimum(days, LONGEST_IDLE) + self.staleness, floor)

        idle = np.minimum(self.answers[1], LONGEST_IDLE)
        minutes = until_asked(idle, 0.003)
        yield "minutes idle", minutes
        yield "days idle", _log(idle, 1)
        # What a pause means depends on how settled the person is.
        yield "idle regular", minutes * _log(self.answers_over(YEARS) / REGULAR, 0.005)
        yield "since any post", until_asked(np.minimum(idle, self.asking[1]), 0.003)
        earlier = self.evidence.activity.days_since_last_but_one(
            self.people, self.shortlist.moments
        )
        yield "since the last answer but one", until_asked(earlier, 0.05)

    def habits(self) -> Named:
        sums = self.evidence.habits.read(self.people, self.shortlist.moments)[0]
        habits = dict(zip(HABITS, sums, strict=True))
        answers = self.answers_over(HALF_YEAR) + 1
        delay = habits.pop("log delay") / answers
        yield "mean log delay", delay
        yield "mean log delay squared", delay**2
        yield "mean log length", habits.pop("log length") / answers
        asking = zip(ASKING, self.asking[0], strict=True)
        yield from ((name, _log(count, 0.3)) for name, count in (*habits.items(), *asking))

    def time_of_day(self) -> Named:
        hours = self.readings["hour"]
        dated = hours.known()[:, None] > 0
        for fading, counts in zip(FACETS["hour"], hours.counts, strict=True):
            lift = _log(24 * hours.mean(counts), 2) - _log(self.answers_over(fading), 2)
            yield f"hour over {fading:g} days", dated * lift
        yield "weekend", self.likelihood("weekend", smoothing=5)

    def tags(self) -> Named:
        tags = self.readings["tags"]
        tagged = tags.known()[:, None] > 0
        yield "likelihood", self.likelihood("tags", smoothing=5)
        yield "smooth likelihood", self.likelihood("tags", smoothing=40)
        focus = tags.mean(tags.counts[-1]) / (self.answers_over(YEARS) + 1)
        yield "focus", tagged * _log(focus, 0.02)
        yield "coverage", tags.mean(np.sign(tags.counts[-1]))  # the share ever answered under
        yield "recency", self.recency("tags")

    def words(self) -> Named:
        words = self.readings["words"]
        yield "likelihood", self.likelihood("words", smoothing=10)
        yield "smooth likelihood", self.likelihood("words", smoothing=100)
        length = np.sqrt(self.answers_over(YEARS) + 1)
        yield "cosine", words.mean(np.sqrt(words.counts[-1])) / length

    def likeness(self) -> Named:
        vectors = self.knowledge.space.vectors(tfidf(self.questions.words, self.evidence.idf))
        yield from self.likeness_of(self.profiles, vectors)
        if meanings := self.knowledge.meanings:
            profiles = meanings.answered.read(self.people, self.shortlist.moments)
            signals = self.likeness_of(profiles, meanings.space.vectors(self.questions.skills[:]))
            yield from ((f"{name}, in meaning", values) for name, values in signals)

    def likeness_of(self, profiles: np.ndarray, vectors: np.ndarray) -> Named:
        likeness, narrowness = dots(profiles, vectors[:, None]), np.sqrt(dots(profiles, profiles))
        cosine = likeness / (narrowness + 3 / (self.answers_over(YEARS) + 3))
        yield "to the question", likeness
        yield "cosine", cosine
        yield "cosine squared", cosine**2
        yield "narrowness", narrowness
        yield "narrowness squared", narrowness**2

    def iglms(self) -> Named:
        scores, usual = self.knowledge.iglms(self.questions.skills[:], self.people)
        yield "above usual", np.arcsinh((scores - usual) / (np.maximum(usual, 0) + 0.002))

    def votes(self) -> Named:
        votes = self.evidence.votes.read(self.people, self.shortlist.moments)[0]
        voted = np.sign(votes.sum(axis=(0, 2)))[:, None]  # a source without votes gives 0
        for kind, count in zip(VOTE_KIND.categories, votes, strict=True):
            yield kind, voted * np.log((count + 0.5) / (self.answers_over(HALF_YEAR) + 2))

    def asker(self) -> Named:
        yield "recency", self.recency("asker")
        yield "standing", self.likelihood("standing", smoothing=10)
        asker = places_in(self.evidence.askers, self.questions.table["asker_id"])
        asked = self.knowledge.asked.read(asker[:, None], self.shortlist.moments)
        yield "likeness to their earlier questions", dots(self.profiles, asked)

    def likelihood(self, name: str, smoothing: float) -> np.ndarray:
        """Query likelihood with Dirichlet smoothing, as a log ratio per feature against the site.

        P(f|person) / P(f) = (count / P(f) + μ) / (answers + μ)
        """
        reading, ticks = self.readings[name], self.shortlist.moments.ticks
        answers = self.evidence.site.count(0 * ticks, ticks)[reading.rows]
        rarity = ((answers + 1) / (reading.totals + 0.5)).astype(np.float32)[:, None]
        dilution = _log(self.answers_over(FACETS[name][-1]), smoothing)[reading.rows]
        return reading.mean(_log(reading.counts[-1] * rarity, smoothing) - dilution)

    def recency(self, name: str) -> np.ndarray:
        reading = self.readings[name]
        return reading.mean(np.log1p(1000 / (reading.ages + 0.1)))

    def answers_over(self, fading: float) -> np.ndarray:
        return self.answers[0][ACTIVITY.index(fading)]

    @cached_property
    def people(self) -> np.ndarray:
        return np.maximum(self.shortlist.people, 0)  # padding reads as anyone, and is dropped later

    @cached_property
    def staleness(self) -> np.ndarray:
        """The days from the newest known post to each question."""
        created = self.questions.table["created"]
        days = np.clip(microseconds(created) / DAY - self.shortlist.moments.clocks, 0, STALEST)
        return np.where(created.is_null(), USUAL_STALENESS, days).astype(np.float32)[:, None]

    @cached_property
    def answers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.evidence.activity.read(self.people, self.shortlist.moments)

    @cached_property
    def asking(self) -> tuple[np.ndarray, np.ndarray]:
        return self.evidence.asking.read(self.people, self.shortlist.moments)

    @cached_property
    def profiles(self) -> np.ndarray:
        return self.knowledge.answered.read(self.people, self.shortlist.moments)

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {
            name: facet.read(self.shortlist.features[name], self.shortlist.moments, self.people)
            for name, facet in self.evidence.facets.items()
        }


def _log(values: np.ndarray, floor: float) -> np.ndarray:
    return np.log(values + floor)
