"""IGLMS as the router keeps it: fitted to the latest answers, and read for a few people at a time."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from whoknows.history import History, rows_of
from whoknows.settings import Settings

LATEST_ANSWERS = 20_000


@dataclass(frozen=True)
class Knowledge:
    people: pl.Series  # those with an answer in the fit
    expertise: np.ndarray  # people × skills, and a last row of zeros for everyone else
    usual: np.ndarray  # each row's score for the average question
    rows: np.ndarray  # the row of each person last observed

    @classmethod
    def fit(cls, history: History, settings: Settings) -> "Knowledge":
        from whoknows.models.expertise import Iglms, quick

        answers = history.answers.height
        latest = history.with_answers(np.arange(answers) >= answers - LATEST_ANSWERS)
        known = np.unique(latest.answers["person"].to_numpy())
        skills = history.questions.skills
        expertise = np.zeros((len(known) + 1, skills.shape[1]), np.float32)
        usual = np.zeros(len(expertise), np.float32)
        if answers:
            expertise[:-1] = Iglms.fit(latest, quick(settings)).expertise[:, known].T
            usual = np.einsum("pk,k->p", expertise, skills[latest.answers["question"]].mean(axis=0))
        people = history.people.gather(known)
        return cls(people, expertise, usual, rows_of(history.people, people))

    def observe(self, history: History) -> "Knowledge":
        return replace(self, rows=rows_of(history.people, self.people))

    def read(self, skills: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each question's row of people: their score, and their usual score."""
        rows = self.rows[people]
        # Unlike BLAS, einsum adds in the same order whatever the size of the batch.
        return np.einsum("qpk,qk->qp", self.expertise[rows], skills), self.usual[rows]
