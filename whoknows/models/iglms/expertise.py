"""IGLMS and its four baselines as models: each scores a question's skills against expertise."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History, Questions, rows_of
from whoknows.measures.splits import split_thirds
from whoknows.models.iglms.baselines import logistic_regression, ridge_regression, summed_skills
from whoknows.models.iglms.defaults import value_of, with_graph, with_values
from whoknows.models.iglms.rounds import fit_rounds, graph_of
from whoknows.models.iglms.training_set import TrainingSet, answerers
from whoknows.models.iglms.tuning import Validation, tune_glms, tune_iglms, tune_lr, tune_reglms
from whoknows.settings import Settings

QUICK_EDGES = 500_000


@dataclass(frozen=True)
class ExpertiseModel(ABC):
    """A question's scores are `skills @ expertise + offsets`."""

    people: pl.Series
    expertise: np.ndarray  # skills × people, float32
    offsets: np.ndarray
    neutral: float  # a middling person's mean score, given to those with no answer at the fit

    tunes: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        """Choose what is unset on a split of the history, and then fit to all of it."""
        if any(getattr(settings.iglms, name) is None for name in cls.tunes):
            with suppress(TooLittleHistory):  # with nothing to choose on, the defaults serve
                split = split_thirds(history, settings)
                settings = cls.tune(Validation.of(history, split, settings), settings)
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
            expertise = data.unshrunk(expertise)
            offsets = data.intercepts(expertise)
        neutral = float(np.median(data.centre @ expertise + offsets))
        known = history.people.gather(answerers(history))
        model = cls(known, expertise.astype(np.float32), offsets.astype(np.float32), neutral)
        return model.observe(history)

    @staticmethod
    def tune(validation: Validation, settings: Settings) -> Settings:
        return settings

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
    def inputs(questions: Questions) -> np.ndarray:
        return questions.skills

    def score(self, questions: Questions) -> np.ndarray:
        # BLAS orders its sums by the size of the batch. Rounding from float64 hides that.
        scores = self.inputs(questions).astype(float) @ self._precise
        scores += self.offsets
        return scores.astype(np.float32)

    @cached_property
    def _precise(self) -> np.ndarray:
        return self.expertise.astype(float)


class Lda(ExpertiseModel):
    """The summed topic shares of the questions that a person answered."""

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        return super().fit(replace(history, questions=history.questions.with_shares()), settings)

    @staticmethod
    def inputs(questions: Questions) -> np.ndarray:
        return questions.with_shares().skills

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        return summed_skills(data), np.zeros(data.responses.shape[1])


class Lr(ExpertiseModel):
    """A logistic regression for each person. Scores are log odds of answering."""

    tunes = ("logistic_ridge",)
    tune = staticmethod(tune_lr)

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        return logistic_regression(data, value_of(settings, "logistic_ridge"), settings.seed)


class RegLms(ExpertiseModel):
    """A ridge regression for each person."""

    tunes = ("ridge",)
    tune = staticmethod(tune_reglms)

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        return ridge_regression(data, value_of(settings, "ridge")), None


class Glms(ExpertiseModel):
    """One regression for everyone, in which people with like profiles get like expertise."""

    tunes = ("strength",)

    @staticmethod
    def tune(validation: Validation, settings: Settings) -> Settings:
        return tune_glms(validation, graph_of(validation.data, settings), settings)[0]

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        return fit_rounds(data, with_values(settings, rounds=0)).expertise, None


class Iglms(ExpertiseModel):
    """GLMS in rounds, each on a graph of profiles filled in by the round before."""

    tunes = ("strength", "rounds", "imputed", "imputed_value")

    @staticmethod
    def tune(validation: Validation, settings: Settings) -> Settings:
        settings, glms = tune_glms(validation, graph_of(validation.data, settings), settings)
        return tune_iglms(validation, glms, settings)[0]

    @staticmethod
    def learn(data: TrainingSet, settings: Settings) -> tuple[np.ndarray, None]:
        return fit_rounds(data, settings).expertise, None


def quick(settings: Settings) -> Settings:
    """Settings under which `Iglms.fit` searches for nothing, and uses a thin graph."""
    edges = min(settings.graph.max_edges, QUICK_EDGES)
    defaults = {name: value_of(settings, name) for name in Iglms.tunes}
    return with_values(with_graph(settings, max_edges=edges), **defaults)
