"""IGLMS and its four baselines as models: each scores a question's skills against expertise."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whoknows.history import History, Questions, rows_of
from whoknows.models.iglms.baselines import logistic_regression, ridge_regression, summed_skills
from whoknows.models.iglms.defaults import value_of, with_graph, with_values
from whoknows.models.iglms.rounds import fit_rounds
from whoknows.models.iglms.training_set import TrainingSet, answerers
from whoknows.settings import Settings
from whoknows.skill_matrix import SkillMatrix

# These two keep a fit's time in proportion to the people, and cost under .001 of AUC.
GROUP_SIZE = 6000  # people in one graph
EDGES_PER_PERSON = 150


@dataclass(frozen=True)
class ExpertiseModel(ABC):
    """A question's scores are `skills @ expertise + offsets`."""

    people: pl.Series
    expertise: np.ndarray  # skills × people, float32
    offsets: np.ndarray
    neutral: float  # a middling person's mean score, given to those with no answer at the fit

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        """One fit, with the defaults for what is unset. Only `worker-auc` searches."""
        data = TrainingSet.of(history, settings)
        return cls.of(history, data, *cls.learn(data, settings))

    @classmethod
    def of(
        cls,
        history: History,
        data: TrainingSet,
        expertise: np.ndarray,
        offsets: np.ndarray | None = None,
    ) -> Self:
        """The model for what was learnt from `TrainingSet.of(history)`."""
        if offsets is None:
            expertise = expertise * data.best_multiple(expertise)
            offsets = data.intercepts(expertise)
        neutral = float(np.median(data.mean_scores(expertise) + offsets))
        known = history.people.gather(answerers(history))
        expertise = np.ascontiguousarray(expertise, np.float32)
        return cls(known, expertise, offsets.astype(np.float32), neutral).observe(history)

    @staticmethod
    @abstractmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, np.ndarray | None]:
        """Expertise, and offsets unless they are those of least squares."""

    def observe(self, history: History) -> Self:
        if history.people.equals(self.people):
            return self
        rows = rows_of(history.people, self.people)
        return replace(
            self,
            people=history.people,
            expertise=np.where(rows >= 0, self.expertise.take(rows, axis=1), 0),
            offsets=np.where(rows >= 0, self.offsets[rows], self.neutral),
        )

    @staticmethod
    def inputs(questions: Questions) -> SkillMatrix:
        return questions.skills

    def score(self, questions: Questions) -> np.ndarray:
        # BLAS orders its sums by the size of the batch. Rounding from float64 hides that.
        scores = self.inputs(questions)[:].astype(float) @ self._precise
        scores += self.offsets
        return scores.astype(np.float32)

    @cached_property
    def _precise(self) -> np.ndarray:
        return self.expertise.astype(float)


class Lda(ExpertiseModel):
    """The summed topic shares of the questions that a person answered."""

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        questions = replace(history.questions, skills=cls.inputs(history.questions))
        return super().fit(replace(history, questions=questions), settings)

    @staticmethod
    def inputs(questions: Questions) -> SkillMatrix:
        return questions.skills.of_topics(roots=False)

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        return summed_skills(data), np.zeros(data.responses.shape[1])


class Lr(ExpertiseModel):
    """A logistic regression for each person. Scores are log odds of answering."""

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        return logistic_regression(data, value_of(settings, "logistic_ridge"), settings.seed)


class RegLms(ExpertiseModel):
    """A ridge regression for each person."""

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        return ridge_regression(data, value_of(settings, "ridge")), None


class Glms(ExpertiseModel):
    """One regression for everyone, in which people with like profiles get like expertise."""

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        return Iglms.learn(data, with_values(settings, rounds=0))


class Iglms(ExpertiseModel):
    """GLMS in rounds, each on a graph of profiles filled in by the round before."""

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        people = data.responses.shape[1]
        groups = math.ceil(people / GROUP_SIZE)
        edges = min(settings.graph.max_edges, EDGES_PER_PERSON * math.ceil(people / groups))
        return fit_rounds(data, with_graph(settings, max_edges=edges), groups).expertise, None
