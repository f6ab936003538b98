"""The baselines that count answers: all of them, the recent ones, or recent ones in a tag."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl

from whoknows.history import History, Questions
from whoknows.matrices import row_numbers
from whoknows.models.router.events import Events
from whoknows.models.router.features import tag_features, tag_names
from whoknows.models.router.tally import Tally
from whoknows.models.router.timeline import Timeline
from whoknows.settings import Settings

TAG_FADING = 60.0  # days
TAG_ANSWERS = 1000  # per tag; only the busiest tags have older ones that still count


@dataclass(frozen=True)
class Recent:
    """A person's answers, each fading over a week."""

    FADING: ClassVar[float] = 7.0

    people: pl.Series
    timeline: Timeline
    answers: Tally

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return cls.of(history)

    @classmethod
    def of(cls, history: History) -> Self:
        timeline, (_, answered, _) = Timeline.of(history)
        answers = Tally.of(timeline, timeline.answerers[answered], answered, (cls.FADING,))
        return cls(history.people, timeline, answers)

    def observe(self, history: History) -> Self:
        return self.of(history)

    def score(self, questions: Questions) -> np.ndarray:
        return self.answers.read_all(len(self.people), self.timeline.moments(questions))


@dataclass(frozen=True)
class MostAnswers(Recent):
    """A person's answers, however old."""

    FADING: ClassVar[float] = 1e30  # no fading within float32, so equal counts tie


@dataclass(frozen=True)
class RecentInTag:
    """A person's answers under the question's tags, each fading over two months."""

    recent: Recent  # breaks ties, and stands in where there are no tags
    tags: pl.Series
    answers: Events  # by tag

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return cls.of(history)

    @classmethod
    def of(cls, history: History) -> Self:
        timeline, (_, answered, _) = Timeline.of(history)
        tags = tag_names(history.questions)
        tagged = tag_features(history.questions, tags)[history.answers["question"].to_numpy()]
        answers, _ = Events.of(timeline, tagged.indices, answered[row_numbers(tagged)])
        return cls(Recent.of(history), tags, answers)

    def observe(self, history: History) -> Self:
        return self.of(history)

    def score(self, questions: Questions) -> np.ndarray:
        timeline = self.recent.timeline
        tagged = tag_features(questions, self.tags)
        rows = row_numbers(tagged)
        moments = timeline.moments(questions)[rows]
        entries, ticks = self.answers.latest(tagged.indices, moments.ticks, TAG_ANSWERS)
        weights = np.exp((timeline.days[ticks] - moments.clocks[entries]) / TAG_FADING)
        scores = self.recent.score(questions)
        scores *= 1e-3
        cells = rows[entries] * scores.shape[1] + timeline.answerers[ticks]
        np.add.at(scores.reshape(-1), cells, weights.astype(np.float32))
        return scores
