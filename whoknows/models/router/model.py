"""The default model: a shortlist, then a learned ranker that gives each person's chance."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History, Questions
from whoknows.measures.intervals import results
from whoknows.measures.ranks import take_best
from whoknows.models.candidates import Candidates, block_size
from whoknows.models.router.features.table import Features
from whoknows.models.router.observed import Observed
from whoknows.models.router.queries import Queries
from whoknows.models.router.ranker import Network, Ranker
from whoknows.models.router.shortlist import Shortlist
from whoknows.models.router.space import Space
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads

LEAST_SHARE = 1e-5  # of the shortlist's votes: what someone with none is taken to have
JUST_BELOW = 0.99
EMPTY_LIST_CHANCE = 0.01  # nobody off a shortlist gets more, even if it is empty


@dataclass(frozen=True)
class Router:
    """A person's score is the chance that they answer within 14 days, given the wait so far.

    The wait runs from a question's `created` to its `known_at`, or to the newest post where that
    is null. `known_at` may lie after the newest post.
    """

    GIVES_CHANCES: ClassVar[bool] = True

    observed: Observed
    ranker: Ranker
    shortlist: int
    note: str | None  # why it fell back to a simple rule, if it did
    validation: pl.DataFrame  # RESULTS on the holdout

    @property
    def people(self) -> pl.Series:
        return self.observed.people.ids

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        from whoknows.models.router.validation import validate

        _require_answers(history)
        trial, network = cls._before_the_holdout(history, settings)
        space = Space.fit(history, history.answers.height, settings.seed)
        return replace(
            trial,
            validation=validate(trial, history, settings.seed),
            observed=trial.observed.in_space(space, history),
            ranker=replace(trial.ranker, network=network),
        )

    @classmethod
    def _before_the_holdout(cls, history: History, settings: Settings) -> tuple[Self, Network]:
        """A router whose order has not learnt from the holdout, and the network once it has."""
        from whoknows.models.router.calibration import calibrate
        from whoknows.models.router.examples import examples_of
        from whoknows.models.router.training import FEWEST_EXAMPLES, can_train, train

        examples, observed = examples_of(history, settings)
        first, final = train(examples, settings.seed)
        note = None if can_train(examples) else _TOO_LITTLE.format(FEWEST_EXAMPLES)
        ranker = calibrate(first, examples)
        return cls(observed, ranker, settings.router.shortlist, note, results([])), final

    def observe(self, history: History) -> Self:
        _require_answers(history)
        return replace(self, observed=self.observed.observe(history))

    def objection(self) -> str | None:
        """Why it should not be published: on validation it clearly loses to `recent`."""
        from whoknows.models.router.validation import objection

        return objection(self.validation)

    def score(self, questions: Questions) -> np.ndarray:
        """Questions × people. It is 0 for the asker, and for those who had not yet answered."""
        scores = np.empty((len(questions), len(self.people)), np.float32)

        def fill(block: slice) -> None:
            scores[block] = self._with_everyone_else(*self._rank(_part(questions, block)))

        in_threads(fill, blocks(len(questions), block_size(len(self.people))))
        return scores

    def top(
        self, questions: Questions, count: int, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Questions × count: the likeliest people, padded with -1, and their chances.

        The order is that of `score`, with ties by row. Only people who had answered before are
        given, never the asker, and only those whom the mask `allowed` keeps. It is one row of
        people, or a row for each question.
        """
        people = np.full((len(questions), count), -1, np.int32)
        chances = np.zeros(people.shape, np.float32)

        def fill(block: slice) -> None:
            mask = allowed[block] if allowed is not None and allowed.ndim == 2 else allowed
            people[block], chances[block] = self._top(_part(questions, block), count, mask)

        in_threads(fill, blocks(len(questions), block_size(len(self.people))))
        return people, chances

    def _top(
        self, questions: Questions, count: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        shortlist, chances = self._rank(questions)
        candidates = Candidates(shortlist.askers, shortlist.arrived, allowed)
        rows, listed = np.arange(len(chances))[:, None], shortlist.people
        eligible = np.where(candidates.include(rows, listed), chances, -np.inf)
        places, best = take_best(eligible, count)
        if (places >= 0).all():
            return listed[rows, places], best
        return candidates.best(self._with_everyone_else(shortlist, chances), count)

    def _rank(self, questions: Questions) -> tuple[Shortlist, np.ndarray]:
        queries = Queries.of(questions, self.observed)
        shortlist = Shortlist.of(queries, self.observed, self.shortlist)
        return shortlist, self.ranker.chances(Features.of(shortlist, queries, self.observed))

    def _with_everyone_else(self, shortlist: Shortlist, chances: np.ndarray) -> np.ndarray:
        """Those off the shortlist come below all who are on it, in order of their votes."""
        listed, scores = shortlist.people >= 0, shortlist.shares + np.float32(LEAST_SHARE)
        least_share = shortlist.listed_shares().min(axis=1, where=listed, initial=1) + LEAST_SHARE
        least_chance = chances.min(axis=1, where=listed, initial=EMPTY_LIST_CHANCE)
        scores *= (JUST_BELOW * least_chance / least_share)[:, None]
        scores[np.nonzero(listed)[0], shortlist.people[listed]] = chances[listed]
        return Candidates(shortlist.askers, shortlist.arrived).mask(scores, 0)


_TOO_LITTLE = (
    "Too little history to train a ranker: it needs {} questions answered by people who had "
    "answered before. People are ranked by their recent answers to similar questions."
)


def _require_answers(history: History) -> None:
    if history.answers.is_empty():
        raise TooLittleHistory(
            "No answer has a known author, so there is nobody to route to. "
            "Use a source that says who answered."
        )


def _part(questions: Questions, block: slice) -> Questions:
    """Slicing would take a good share of the time for a single question."""
    return questions if block.stop - block.start == len(questions) else questions[block]
