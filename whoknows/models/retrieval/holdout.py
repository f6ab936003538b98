"""Questions held out from a history, to choose settings on or to measure by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.moments import NEVER, microseconds, moments_of
from whoknows.history import History, Questions, rows_of
from whoknows.measures.ranks import best_ranks
from whoknows.work import blocks

SCORES_AT_ONCE = 12_000_000

Score = Callable[[Questions], np.ndarray]


@dataclass(frozen=True)
class Trial:
    """A model is fitted on `past`, observes `present`, and ranks its people for `questions`."""

    past: History
    present: History
    questions: Questions
    answerers: sparse.csr_array  # questions × people; every row has a candidate
    askers: np.ndarray  # per question, a person who is no candidate, or -1
    joined: np.ndarray  # per person, the microsecond after which they are a candidate

    @classmethod
    def latest(cls, history: History, most: int, share: float = 0.2) -> Self:
        """Up to `most` of the last `share` of the questions, each as of when it was asked."""
        table = history.questions.table
        asked = microseconds(table["created"])
        askers = rows_of(table["asker_id"], history.people)
        joined = np.full(len(history.people), NEVER)
        times = microseconds(history.answers["created"])
        np.minimum.at(joined, history.answers["person"].to_numpy(), times)

        answerers = history.answered().tocoo()
        question, person = answerers.coords
        fair = (joined[person] < asked[question]) & (person != askers[question])
        answerers.data *= fair
        rows = np.unique(question[fair & (question >= (1 - share) * table.height)])[-most:]
        past = history.before(table["created"][int(rows[0])]) if len(rows) else history
        questions = history.questions[rows].known_at(pl.col("created"))
        return cls(past, history, questions, answerers.tocsr()[rows], askers[rows], joined)

    def sample(self, most: int, generator: np.random.Generator) -> Self:
        if len(self.questions) <= most:
            return self
        rows = np.sort(generator.choice(len(self.questions), most, replace=False))
        questions, answerers = self.questions[rows], self.answerers[rows]
        return replace(self, questions=questions, answerers=answerers, askers=self.askers[rows])

    def reciprocal_ranks(self, score: Score, *relevant: sparse.csr_array) -> np.ndarray:
        """Per question, 1 / rank of the best-ranked answerer; then a row for each `relevant`."""
        judgements = self.answerers, *relevant
        ranks = np.empty((len(judgements), len(self.questions)))
        for rows in blocks(len(self.questions), 1 + SCORES_AT_ONCE // (1 + len(self.joined))):
            questions, askers = self.questions[rows], self.askers[rows]
            scores = score(questions)
            np.putmask(scores, self.joined >= moments_of(questions)[:, None], -np.inf)
            scores[askers >= 0, askers[askers >= 0]] = -np.inf
            for row, right in zip(ranks, judgements, strict=True):
                row[rows] = best_ranks(scores, right[rows].astype(bool).toarray())
        return 1 / ranks

    def mrr(self, score: Score) -> float:
        return float(self.reciprocal_ranks(score).mean())
