"""What expertise is learnt from: the paper's X, Y and F."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.errors import TooLittleHistory
from whoknows.history import History
from whoknows.settings import Settings
from whoknows.solver.least_squares import Problem, products
from whoknows.text.clusters import membership
from whoknows.text.tfidf import tfidf
from whoknows.work import blocks

ROWS_AT_ONCE = 2**14
EVERYONE = slice(None)


@dataclass(frozen=True)
class LazyRows:
    """A matrix whose rows are worked out when they are read, so that it is never held whole."""

    read: Callable[[Any], Any]
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice | np.ndarray) -> Any:
        return self.read(rows)


@dataclass(frozen=True)
class TrainingSet:
    """The paper's jobs are questions, and its workers are the people who answer them."""

    skills: np.ndarray | LazyRows  # X: jobs × skills, float32
    responses: sparse.csr_array  # Y: jobs × workers; a stored 0 is a response that scored 0
    features: sparse.csr_array | LazyRows  # F: jobs × features
    centred: bool  # whether each worker has an intercept
    # Workers × answers, with 1 for the author; and answers × features.
    answers: tuple[sparse.csr_array, LazyRows] | None = None

    @classmethod
    def of(cls, history: History, settings: Settings) -> "TrainingSet":
        """The questions that have an answer, and the people in `answerers(history)`."""
        if history.answers.is_empty():
            raise TooLittleHistory(
                "No answer has a known author, so there is no expertise to learn. "
                "Use a source that says who answered."
            )
        # An answer counts as 1 where the source gives no score.
        scored = settings.iglms.responses == "score"
        value = pl.col("score").max().fill_null(1) if scored else pl.lit(1)
        cells = history.answers.group_by("question", "person").agg(value=value)
        jobs, rows = np.unique(cells["question"].to_numpy(), return_inverse=True)
        workers = answerers(history)
        columns = workers.searchsorted(cells["person"].to_numpy())
        values = cells["value"].to_numpy().astype(np.float32)
        places = rows.astype(np.int32), columns.astype(np.int32)  # or every product gets int64
        responses = sparse.csr_array((values, places)).sorted_indices()

        questions, written, idf = history.questions, history.answer_words, history.idf
        skills = LazyRows(
            lambda rows: questions.skills[jobs[rows]], (len(jobs), questions.skills.shape[1])
        )
        features = LazyRows(
            lambda rows: tfidf(questions.words[jobs[rows]], idf), (len(jobs), len(idf))
        )
        answers = None
        if settings.graph.answer_words and written.nnz:
            authors = membership(history.answers["person"].to_numpy())[workers]
            answers = authors, LazyRows(lambda rows: tfidf(written[rows], idf), written.shape)
        return cls(skills, responses, features, settings.iglms.centre, answers)

    @cached_property
    def answered(self) -> sparse.csr_array:
        """Jobs × workers: 1 wherever there is a response."""
        cells = np.ones_like(self.responses.data), self.responses.indices, self.responses.indptr
        return sparse.csr_array(cells, shape=self.responses.shape)

    def profiles(
        self, imputed: sparse.csr_array | None = None, workers: slice = EVERYONE
    ) -> sparse.csr_array:
        """D = ŶᵀF: for each worker, the summed features of their jobs and of what they wrote."""
        responses = self.answered if imputed is None else self.answered + imputed
        profiles = _product(responses[:, workers].T, self.features)
        if self.answers is None:
            return profiles
        authors, features = self.answers
        return profiles + _product(authors[workers].tocsc(), features)

    @cached_property
    def problem(self) -> Problem:
        centre = self.centre if self.centred else None
        problem = Problem.of(*products(self.skills, self.responses, centre))
        # Topic shares sum to 1, so centred they lack a direction, but for float32's rounding.
        squares = problem.gram.trace() + self.skills.shape[0] * (self.centre @ self.centre)
        rounding = np.finfo(np.float32).eps ** 2 * squares
        return replace(problem, eigenvalues=problem.eigenvalues * (problem.eigenvalues > rounding))

    def best_multiple(self, expertise: np.ndarray) -> float:
        """The multiple of it that fits the responses best.

        AUC ignores scale, so validation may pick a vast penalty. Left that small, expertise would
        count for nothing beside the intercepts, and every question would get the same people.
        """
        spread = np.vdot(expertise @ expertise.T, self.problem.gram)
        fit = np.einsum("kw,kw->", expertise, self.problem.cross)
        return float(fit / spread) if spread > 0 else 1.0

    def intercepts(self, expertise: np.ndarray) -> np.ndarray:
        """What to add to `skills @ expertise` to predict each worker's response."""
        if not self.centred:
            return np.zeros(expertise.shape[1])
        means = self.responses.sum(axis=0, dtype=float) / self.skills.shape[0]
        return means - self.mean_scores(expertise)

    def mean_scores(self, expertise: np.ndarray) -> np.ndarray:
        """Each worker's `skills @ expertise` for the mean job."""
        return np.einsum("k,kw->w", self.centre, expertise)

    @cached_property
    def centre(self) -> np.ndarray:
        """The mean job's skills."""
        jobs = self.skills.shape[0]
        sums = [self.skills[rows].sum(axis=0, dtype=float) for rows in blocks(jobs, ROWS_AT_ONCE)]
        return np.sum(sums, axis=0) / jobs

    @property
    def scale(self) -> float:
        """The mean diagonal of XᵀX. A penalty given as a multiple of it suits any size."""
        return float(self.problem.eigenvalues.mean()) or 1.0


def answerers(history: History) -> np.ndarray:
    """The rows of the people who have an answer."""
    return np.flatnonzero(np.bincount(history.answers["person"].to_numpy()))


def _product(weights: sparse.csc_array, features: sparse.csr_array | LazyRows) -> sparse.csr_array:
    """`weights @ features`, reading only the rows of `features` that have a weight."""
    used = np.flatnonzero(np.diff(weights.indptr))
    total = sparse.csr_array((weights.shape[0], features.shape[1]), dtype=np.float32)
    for some in blocks(len(used), 4 * ROWS_AT_ONCE):
        total += weights[:, used[some]].tocsr() @ features[used[some]]
    return total
