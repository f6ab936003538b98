"""AUC per person: the chance that a question they answered outscores one they did not."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from whoknows.skill_matrix import SkillMatrix
from whoknows.work import blocks, in_threads, progress

SCORES_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Cases:
    """People to judge, the held-out questions that each answered, and their negatives."""

    people: np.ndarray
    answered: sparse.csr_array  # `people` × all questions
    negatives: np.ndarray  # the held-out questions, or a sample of them
    note: str | None  # set when people or negatives are a sample

    @classmethod
    def of(
        cls,
        answered: sparse.csr_array,
        people: np.ndarray,
        held_out: np.ndarray,
        most: tuple[int, int],
        seed: int,
    ) -> "Cases":
        """From questions × people, keeping at `most` so many people and so many negatives."""
        generator = np.random.default_rng(seed)
        is_held_out = np.zeros((answered.shape[0], 1), np.float32)
        is_held_out[held_out] = 1
        own = sparse.csr_array((answered * is_held_out).T)
        own.eliminate_zeros()
        negatives = np.sort(generator.permutation(held_out)[: most[1]])
        has_both = (own.sum(axis=1) > 0) & (own[:, negatives].sum(axis=1) < len(negatives))
        able = people[has_both[people]]
        judged = np.sort(generator.permutation(able)[: most[0]])
        note = None
        if len(judged) < len(able) or len(negatives) < len(held_out):
            note = (
                f"a sample: {len(judged):,} of {len(able):,} people, "
                f"against {len(negatives):,} of {len(held_out):,} questions"
            )
        return cls(judged, own[judged], negatives, note)

    def thinned(self, most: int) -> "Cases":
        """Evenly spaced people, at `most` so many."""
        kept = slice(None, None, 1 + len(self.people) // (most + 1))
        return replace(self, people=self.people[kept], answered=self.answered[kept])

    def auc(self, score: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        """Each person's AUC, from a function of question rows that scores `width` people."""
        size = max(1, SCORES_AT_ONCE // width)
        pairs = self.answered.tocoo()
        asked, places = np.unique(pairs.col, return_inverse=True)
        own = np.empty(pairs.nnz)
        for block in progress(blocks(len(asked), size), "Scoring answered questions"):
            within = (places >= block.start) & (places < block.stop)
            cells = places[within] - block.start, self.people[pairs.row[within]]
            own[within] = score(asked[block])[cells]
        wins = np.zeros(len(self.people))
        for block in progress(blocks(len(self.negatives), size), "Scoring other questions"):
            scores = score(self.negatives[block]).T[self.people].astype(float, order="C")
            scores[self.answered[:, self.negatives[block]].nonzero()] = np.inf
            wins += _wins(own, self.answered.indptr, scores, scores.shape[1])
        return wins / self._pairs()

    def linear_auc(self, skills: np.ndarray | SkillMatrix, expertise: np.ndarray) -> np.ndarray:
        """The same, sooner, for scores `skills @ expertise`. Its columns are `people`."""
        negatives, place = skills[self.negatives], np.full(len(skills), -1)
        place[self.negatives] = np.arange(len(negatives))
        wins = np.zeros(len(self.people))

        def count_wins(block: slice) -> None:
            answered = self.answered[block]
            pairs = answered.tocoo()
            # One product for all, so that equal questions get equal scores to the last bit.
            columns, questions = place[pairs.col], negatives
            if len(others := np.flatnonzero(columns < 0)):
                columns[others] = len(negatives) + np.arange(len(others))
                questions = np.concatenate([negatives, skills[pairs.col[others]]])
            scores = expertise[:, block].T.astype(np.float32) @ questions.T
            own = scores[pairs.row, columns]
            scores[pairs.row, columns] = np.inf
            wins[block] = _wins(own, answered.indptr, scores, len(negatives))

        in_threads(count_wins, blocks(len(self.people), min(256, SCORES_AT_ONCE // len(negatives))))
        return wins / self._pairs()

    def _pairs(self) -> np.ndarray:
        others = len(self.negatives) - np.diff(self.answered[:, self.negatives].indptr)
        return np.diff(self.answered.indptr) * others.astype(float)


def _wins(own: np.ndarray, starts: np.ndarray, scores: np.ndarray, negatives: int) -> np.ndarray:
    """Per row, how often its stretch of `own` beats one of its first scores. A tie counts half."""
    from whoknows.measures.counting import count_below

    return count_below(own, starts.astype(np.int64), scores, negatives) / 2
