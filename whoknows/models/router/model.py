"""The default model: a shortlist, then a learned ranker that gives each person's chance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History, Questions
from whoknows.measures.intervals import estimate, lead_over, results
from whoknows.measures.ranks import take_best
from whoknows.models.baselines.activity import Recent
from whoknows.models.candidates import block_size
from whoknows.models.outcomes import Cases, outcomes, reciprocal
from whoknows.models.router.evidence import ACTIVITY, HALF_YEAR, Evidence
from whoknows.models.router.examples import BLOCK, first_held_out, lessons_of
from whoknows.models.router.knowledge import Knowledge
from whoknows.models.router.posts import Posts
from whoknows.models.router.ranker import Ranker
from whoknows.models.router.signals import Signals
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads

FEWEST_FOR_INTERVAL = 20  # a bootstrap of fewer questions is too sure of itself


@dataclass(frozen=True)
class Router:
    evidence: Evidence
    knowledge: Knowledge
    ranker: Ranker
    shortlist: int
    note: str | None  # why it fell back to a simple rule, if it did
    validation: pl.DataFrame  # RESULTS on the latest questions of the fit, held out

    @property
    def people(self) -> pl.Series:
        return self.evidence.people

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        from whoknows.models.router.training import train

        if history.answers.is_empty():
            raise TooLittleHistory(
                "No answer has a known author, so there is nobody to route to. "
                "Use a source that says who answered."
            )
        posts = Posts.of(history)
        evidence = Evidence.of(posts)
        lessons, earlier = lessons_of(posts, evidence, settings)
        knowledge = Knowledge.fit(posts, history.answers.height, settings)
        size, held_out = settings.router.shortlist, first_held_out(history)
        trained = train(lessons, held_out, settings)
        trial = cls(evidence, earlier, trained.trial, size, trained.note, results([]))
        validation = _validate(trial, history, held_out, settings.seed)
        return cls(evidence, knowledge, trained.ranker, size, trained.note, validation)

    def observe(self, history: History) -> Self:
        posts = Posts.of(history)
        return replace(self, evidence=Evidence.of(posts), knowledge=self.knowledge.observe(posts))

    def score(self, questions: Questions) -> np.ndarray:
        """The chance that each person answers. It is 0 for the asker."""
        scores = np.empty((len(questions), len(self.people)), np.float32)

        def fill(block: slice) -> None:
            part = questions[block]
            scores[block] = self._with_everyone_else(part, *self._shortlisted(part))

        in_threads(fill, blocks(len(questions), BLOCK))
        return scores

    def top(
        self, questions: Questions, count: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Questions × count: the likeliest people, padded with -1, and their chances.

        The order is that of `score`, with ties by row. Only people who had answered before are
        given, never the asker, and only those whom the mask `allowed` keeps.
        """
        allowed = np.ones(len(self.people), bool) if allowed is None else allowed
        people = np.full((len(questions), count), -1, np.int32)
        chances = np.zeros(people.shape, np.float32)

        def fill(block: slice) -> None:
            people[block], chances[block] = self._top(questions[block], count, allowed)

        in_threads(fill, blocks(len(questions), BLOCK))
        return people, chances

    def _top(
        self, questions: Questions, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        listed, chances = self._shortlisted(questions)
        places, best = take_best(np.where((listed >= 0) & allowed[listed], chances, -np.inf), count)
        people = np.where(places >= 0, np.take_along_axis(listed, places, axis=1), -1)
        short = np.flatnonzero((people < 0).any(axis=1))
        for block in blocks(len(short), block_size(len(self.people))):
            rows = short[block]
            scores = self._with_everyone_else(questions[rows], listed[rows], chances[rows])
            scores[(scores == 0) | ~allowed] = -np.inf
            people[rows], best[rows] = take_best(scores, count)
        return people, best

    def _shortlisted(self, questions: Questions) -> tuple[np.ndarray, np.ndarray]:
        signals = Signals.of(self.evidence, self.knowledge, questions, self.shortlist)
        return signals.people, self.ranker.chances(signals)

    def _with_everyone_else(
        self, questions: Questions, listed: np.ndarray, chances: np.ndarray
    ) -> np.ndarray:
        """Questions × people. Those off the shortlist come below it, in order of activity."""
        evidence = self.evidence
        moments = evidence.timeline.moments(questions)
        scores = evidence.activity.read_all(len(self.people), moments, ACTIVITY.index(HALF_YEAR))
        scores += 1e-4
        scores /= scores + 5
        scores *= chances.min(axis=1, where=listed >= 0, initial=0.01, keepdims=True) * 0.99
        scores *= evidence.arrivals < moments.ticks[:, None]
        rows, places = np.nonzero(listed >= 0)
        scores[rows, listed[rows, places]] = chances[rows, places]
        askers = evidence.askers_of(questions)
        scores[askers >= 0, askers[askers >= 0]] = 0
        return scores


def _validate(router: Router, history: History, first: int, seed: int) -> pl.DataFrame:
    """Replay questions that the ranker has not learnt from, beside `recent`."""
    rows = np.arange(first, len(history.questions))
    cases = Cases.new(history, rows).answered()
    ours, recent = (
        reciprocal(outcomes(model, cases)["rank"]) for model in (router, Recent.of(history))
    )
    table = results(
        [
            {"model": "router", **estimate(ours, seed)},
            {"model": "recent", **estimate(recent, seed)},
            {"model": "router", "variant": lead_over("recent"), **estimate(ours - recent, seed)},
        ]
    ).with_columns(protocol=pl.lit("validation"), metric=pl.lit("mrr"))
    if len(ours) >= FEWEST_FOR_INTERVAL:
        return table
    unknown = pl.lit(None, pl.Float64)
    return table.with_columns(low=unknown, high=unknown, note=pl.lit("too few for an interval"))
