"""Questions held out from a history, to choose settings on or to measure by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import TIME
from whoknows.history import History, Questions
from whoknows.measures.ranks import best_ranks
from whoknows.models.candidates import Candidates, block_size
from whoknows.work import blocks

UNDATED = pl.lit(0, TIME)  # nobody had answered by then, so such a question is never held out

Score = Callable[[Questions], np.ndarray]


@dataclass(frozen=True)
class Holdout:
    """A model is fitted on `past`, observes `present`, and ranks its people for `questions`."""

    past: History
    present: History
    questions: Questions
    answerers: sparse.csr_array  # questions × people; every row has a candidate
    candidates: Candidates

    @classmethod
    def latest(cls, history: History, most: int, share: float = 0.2) -> Self:
        """Up to `most` of the last `share` of the questions, each as of when it was asked."""
        asked = history.questions.known_at(pl.col("created").fill_null(UNDATED))
        candidates, answerers = Candidates.as_of(history, asked), history.answered().tocoo()
        question, person = answerers.coords
        fair = candidates.include(question, person)
        answerers.data *= fair
        rows = np.unique(question[fair & (question >= (1 - share) * len(asked))])[-most:]
        past = history.before(asked.table["created"][int(rows[0])]) if len(rows) else history
        return cls(past, history, asked[rows], answerers.tocsr()[rows], candidates[rows])

    def sample(self, most: int, generator: np.random.Generator) -> Self:
        if len(self.questions) <= most:
            return self
        rows = np.sort(generator.choice(len(self.questions), most, replace=False))
        return replace(
            self,
            questions=self.questions[rows],
            answerers=self.answerers[rows],
            candidates=self.candidates[rows],
        )

    def reciprocal_ranks(self, score: Score, *relevant: sparse.csr_array) -> np.ndarray:
        """Per question, 1 / rank of the best-ranked answerer; then a row for each `relevant`."""
        judgements = self.answerers, *relevant
        ranks = np.empty((len(judgements), len(self.questions)))
        for rows in blocks(len(self.questions), block_size(len(self.present.people))):
            scores = self.candidates[rows].mask(score(self.questions[rows]))
            for row, right in zip(ranks, judgements, strict=True):
                row[rows] = best_ranks(scores, right[rows].astype(bool).toarray())
        return 1 / ranks

    def mrr(self, score: Score) -> float:
        return float(self.reciprocal_ranks(score).mean())
