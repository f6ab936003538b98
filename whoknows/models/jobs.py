"""What expertise is learnt from: the paper's X, Y and F."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.errors import TooLittleHistory
from whoknows.history import History
from whoknows.models.least_squares import Problem, products
from whoknows.settings.expertise import IglmsSettings
from whoknows.text.tfidf import tfidf


@dataclass(frozen=True)
class Jobs:
    skills: np.ndarray  # X: jobs × skills, float32
    responses: sparse.csr_array  # Y: jobs × workers; a stored 0 is a response that scored 0
    features: sparse.csr_array  # F: jobs × features
    centred: bool  # whether each worker has an intercept

    @classmethod
    def of(cls, history: History, settings: IglmsSettings) -> "Jobs":
        """The questions that have an answer, and the people in `answerers(history)`."""
        if history.answers.is_empty():
            raise TooLittleHistory(
                "No answer has a known author, so there is no expertise to learn. "
                "Use a source that says who answered."
            )
        # An answer counts as 1 where the source gives no score.
        value = pl.col("score").max().fill_null(1) if settings.responses == "score" else pl.lit(1)
        cells = history.answers.group_by("question", "person").agg(value=value)
        questions, rows = np.unique(cells["question"].to_numpy(), return_inverse=True)
        columns = answerers(history).searchsorted(cells["person"].to_numpy())
        values = cells["value"].to_numpy().astype(np.float32)
        responses = sparse.csr_array((values, (rows, columns))).sorted_indices()
        features = tfidf(history.questions.words[questions], history.idf)
        return cls(history.questions.skills[questions], responses, features, settings.centre)

    @cached_property
    def answered(self) -> sparse.csr_array:
        """Jobs × workers: 1 wherever there is a response."""
        cells = np.ones_like(self.responses.data), self.responses.indices, self.responses.indptr
        return sparse.csr_array(cells, shape=self.responses.shape)

    @cached_property
    def profiles(self) -> sparse.csr_array:
        """D: for each worker, the summed features of their jobs."""
        return self.answered.T.tocsr() @ self.features

    @cached_property
    def problem(self) -> Problem:
        gram, cross = products(self.skills, self.responses)
        if self.centred:
            gram -= len(self.skills) * np.outer(self.centre, self.centre)
            cross -= np.outer(self.centre, self.responses.sum(axis=0, dtype=float))
        return Problem.of(gram, cross)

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
