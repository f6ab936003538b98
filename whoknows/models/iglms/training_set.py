"""What expertise is learnt from: the paper's X, Y and F."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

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

ANSWERS_AT_ONCE = 200_000


@dataclass(frozen=True)
class TrainingSet:
    skills: np.ndarray  # X: jobs × skills, float32
    responses: sparse.csr_array  # Y: jobs × workers; a stored 0 is a response that scored 0
    features: sparse.csr_array  # F: jobs × features
    centred: bool  # whether each worker has an intercept
    # Workers × features: their own answers, summed. It is large, so it is made only to be added.
    answer_profiles: Callable[[], sparse.csr_array] | None = None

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
        questions, rows = np.unique(cells["question"].to_numpy(), return_inverse=True)
        columns = answerers(history).searchsorted(cells["person"].to_numpy())
        values = cells["value"].to_numpy().astype(np.float32)
        places = rows.astype(np.int32), columns.astype(np.int32)  # or every product gets int64
        responses = sparse.csr_array((values, places)).sorted_indices()
        features = tfidf(history.questions.words[questions], history.idf)
        answers = partial(_answer_profiles, history) if settings.graph.answer_words else None
        skills = history.questions.skills[questions]
        return cls(skills, responses, features, settings.iglms.centre, answers)

    @cached_property
    def answered(self) -> sparse.csr_array:
        """Jobs × workers: 1 wherever there is a response."""
        cells = np.ones_like(self.responses.data), self.responses.indices, self.responses.indptr
        return sparse.csr_array(cells, shape=self.responses.shape)

    @cached_property
    def profiles(self) -> sparse.csr_array:
        """D: for each worker, the summed features of their jobs and of what they wrote."""
        profiles = self.answered.T.tocsr() @ self.features
        return profiles if self.answer_profiles is None else profiles + self.answer_profiles()

    @cached_property
    def problem(self) -> Problem:
        centre = self.centre if self.centred else None
        problem = Problem.of(*products(self.skills, self.responses, centre))
        # Topic shares sum to 1, so centred they lack a direction, but for float32's rounding.
        rounding = np.finfo(np.float32).eps ** 2 * np.vdot(self.skills, self.skills)
        return replace(problem, eigenvalues=problem.eigenvalues * (problem.eigenvalues > rounding))

    def unshrunk(self, expertise: np.ndarray) -> np.ndarray:
        """The multiple of it that fits best.

        AUC ignores scale, so validation may pick a vast penalty. Left that small, expertise would
        count for nothing beside the intercepts, and every question would get the same people.
        """
        spread = np.vdot(expertise, self.problem.gram @ expertise)
        return expertise * (np.vdot(expertise, self.problem.cross) / spread if spread > 0 else 1)

    def intercepts(self, expertise: np.ndarray) -> np.ndarray:
        """What to add to `skills @ expertise` to predict each worker's response."""
        if not self.centred:
            return np.zeros(expertise.shape[1])
        return self.responses.sum(axis=0, dtype=float) / len(self.skills) - self.centre @ expertise

    @cached_property
    def centre(self) -> np.ndarray:
        """The mean job's skills."""
        return self.skills.mean(axis=0, dtype=float)

    @property
    def scale(self) -> float:
        """The mean diagonal of XᵀX. A penalty given as a multiple of it suits any size."""
        return float(self.problem.eigenvalues.mean()) or 1.0


def answerers(history: History) -> np.ndarray:
    """The rows of the people who have an answer."""
    return np.unique(history.answers["person"].to_numpy())


def _answer_profiles(history: History) -> sparse.csr_array:
    """For each of the answerers, the summed tf-idf of their answers."""
    wrote = membership(history.answers["person"].to_numpy())[answerers(history)].tocsc()
    return sum(
        wrote[:, some].tocsr() @ tfidf(history.answer_words[some], history.idf)
        for some in blocks(history.answers.height, ANSWERS_AT_ONCE)
    )
