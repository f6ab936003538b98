"""The baselines that count answers: all of them, the recent ones, or recent ones in a tag."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from whoknows.asof.index import Index, Segment
from whoknows.asof.keys import tag_keys
from whoknows.asof.moments import DAY, microseconds, moments_of
from whoknows.asof.sums import Sums
from whoknows.history import History, Questions
from whoknows.settings import Settings

TAG_FADING = 60.0  # days
TAG_ANSWERS = 1000  # per tag; only the busiest tags have older ones that still count
TIE_BREAK = 1e-3  # the weight of `recent` beside the answers in a tag


@dataclass(frozen=True)
class Recent:
    """A person's answers, each fading over a week."""

    FADING: ClassVar[float] = 7.0

    people: int
    asked: np.ndarray  # per question, in microseconds
    # Per answer:
    answered: np.ndarray
    person: np.ndarray
    counts: np.ndarray  # the person's faded count, once they had given it

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return cls.of(history)

    @classmethod
    def of(cls, history: History) -> Self:
        asked = microseconds(history.questions.table["created"])
        answered, person = (
            microseconds(history.answers["created"]),
            history.answers["person"].to_numpy(),
        )
        ones = np.ones((len(person), 1), np.float32)
        _, counts = Sums.empty(np.array([cls.FADING])).add(person, answered / DAY, ones)
        return cls(len(history.people), asked, answered, person, counts[:, 0])

    def observe(self, history: History) -> Self:
        return self.of(history)

    def score(self, questions: Questions) -> np.ndarray:
        """The questions are met in order of time, and each answer between them moves one count."""
        known, clocks = self.moments(questions)
        scores = np.empty((len(questions), self.people), np.float32)
        counts, last, read = np.zeros(self.people, np.float32), np.zeros(self.people), 0
        for row in np.argsort(known, kind="stable"):
            new, read = slice(read, known[row]), known[row]
            counts[self.person[new]] = self.counts[new]  # where a person repeats, the last stays
            last[self.person[new]] = self.answered[new] / (self.FADING * DAY)
            np.subtract(last, clocks[row] / (self.FADING * DAY), out=scores[row])
            np.exp(scores[row], out=scores[row])
            scores[row] *= counts
        return scores

    def moments(self, questions: Questions) -> tuple[np.ndarray, np.ndarray]:
        """How many answers each question knows, and the time of the newest post that it knows."""
        moments, clocks = moments_of(questions), np.zeros(len(questions), np.int64)
        for times in (self.asked, self.answered):
            known = times.searchsorted(moments)
            clocks[known > 0] = np.maximum(clocks[known > 0], times[known[known > 0] - 1])
        return known, clocks


@dataclass(frozen=True)
class MostAnswers(Recent):
    """A person's answers, however old."""

    FADING: ClassVar[float] = 1e30  # no fading within float32, so equal counts tie


@dataclass(frozen=True)
class RecentInTag:
    """A person's answers under the question's tags, each fading over two months."""

    recent: Recent  # breaks ties, and stands in where there are no tags
    by_tag: Index

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return cls.of(history)

    @classmethod
    def of(cls, history: History) -> Self:
        starts, tags = tag_keys(history.questions.table["tags"].gather(history.answers["question"]))
        answers = np.arange(history.answers.height).repeat(np.diff(starts))
        return cls(Recent.of(history), Index(Segment.of_pairs(tags, answers)))

    def observe(self, history: History) -> Self:
        return self.of(history)

    def score(self, questions: Questions) -> np.ndarray:
        recent, (starts, tags) = self.recent, tag_keys(questions.table["tags"])
        known, clocks = recent.moments(questions)
        tagged = np.arange(len(questions)).repeat(np.diff(starts))
        answers = self.by_tag.latest(tags, known[tagged], TAG_ANSWERS)
        rows = tagged.repeat(np.diff(answers.starts))
        ages = (clocks[rows] - recent.answered[answers.rows]).astype(np.float32)
        scores = recent.score(questions)
        scores *= TIE_BREAK
        cells = rows * scores.shape[1] + recent.person[answers.rows]
        np.add.at(scores.reshape(-1), cells, np.exp(ages / (-TAG_FADING * DAY)))
        return scores
