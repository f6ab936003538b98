"""Who beat whom, and the two rankings of people that Xie et al. argue against."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.history import History, Questions, rows_of
from whoknows.settings import Settings

MOST_WINNERS = 100  # per thread, as pairs grow with the square of its answerers
DAMPING = 0.85
MOST_STEPS = 500
TOLERANCE = 1e-12  # for each person
NEGLIGIBLE = 1e-12  # a lower standing is only rounding, and would break ties among those with none


def competition_graph(history: History) -> sparse.csr_array:
    """People × people: in how many threads the row's person lost to the column's.

    Askers lose to those who answer them, and answerers to those with a better answer in the same
    thread: the accepted one, or else one with a higher score. These are as of the source's last
    day, so in time order pass `judged_by_votes(history)`.
    """
    merit = pl.struct("accepted", pl.col("score").fill_null(0)).rank("dense")
    entries = history.answers.with_columns(merit=merit).group_by("question", "person")
    rivals = entries.agg(pl.max("merit")).sort("merit", "person", descending=[True, False])
    winners = rivals.group_by("question").head(MOST_WINNERS)
    outdone = rivals.join(winners, on="question", suffix="_won").filter(
        pl.col("merit") < pl.col("merit_won")
    )
    askers = rows_of(history.questions.table["asker_id"], history.people)
    loser = np.append(outdone["person"], askers[rivals["question"].to_numpy()])
    winner = np.append(outdone["person_won"], rivals["person"])
    real = (loser >= 0) & (loser != winner)
    people = len(history.people)
    return sparse.csr_array(
        (np.ones(real.sum()), (loser[real], winner[real])), shape=(people, people)
    )


def judged_by_votes(history: History) -> History:
    """The history with scores and accepted marks counted from its dated votes alone."""

    def votes(kind: str) -> np.ndarray:
        answers = history.votes.filter(kind=kind)["answer"].to_numpy()
        return np.bincount(answers, minlength=history.answers.height)

    answers = history.answers.with_columns(
        score=votes("up") - votes("down"), accepted=votes("accepted") > 0
    )
    return replace(history, answers=answers)


@dataclass(frozen=True)
class Centrality(ABC):
    """One standing per person, whatever the question. Newcomers since the fit have none."""

    people: pl.Series
    standing: np.ndarray

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return cls(history.people, cls.of(competition_graph(judged_by_votes(history))))

    def observe(self, history: History) -> Self:
        standing = np.append(self.standing, np.float32(0))[rows_of(history.people, self.people)]
        return replace(self, people=history.people, standing=standing)

    def score(self, questions: Questions) -> np.ndarray:
        return np.tile(self.standing, (len(questions), 1))

    @classmethod
    def of(cls, graph: sparse.csr_array) -> np.ndarray:
        """Each person's standing in a competition graph. They sum to 1."""
        standing = cls._standing(graph) if graph.nnz else np.ones(graph.shape[0])
        return (standing * (standing > NEGLIGIBLE) / (standing.sum() or 1)).astype(np.float32)

    @staticmethod
    @abstractmethod
    def _standing(graph: sparse.csr_array) -> np.ndarray: ...


class PageRank(Centrality):
    """Where a walk from losers to winners spends its time."""

    @staticmethod
    def _standing(graph: sparse.csr_array) -> np.ndarray:
        import networkx

        network = networkx.from_scipy_sparse_array(graph, create_using=networkx.DiGraph)
        ranks = networkx.pagerank(network, DAMPING, max_iter=MOST_STEPS, tol=TOLERANCE)
        return np.array(list(ranks.values()))


class Hits(Centrality):
    """Authority: beating those who lose to other authorities."""

    @staticmethod
    def _standing(graph: sparse.csr_array) -> np.ndarray:
        """The leading right singular vector. networkx makes this very call, after a slow copy."""
        from scipy.sparse.linalg import svds

        return np.abs(svds(graph, 1, v0=np.ones(graph.shape[0]), random_state=0)[2][0])
