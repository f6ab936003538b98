"""Choosing, on validation answers, what the settings leave unset."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from whoknows.history import History
from whoknows.measures.auc import Cases
from whoknows.measures.splits import Split
from whoknows.models.iglms.baselines import logistic_regression, ridge_regression
from whoknows.models.iglms.defaults import GRIDS, PAPER_ROUNDS, strength_of, value_of, with_values
from whoknows.models.iglms.graph import Graph
from whoknows.models.iglms.imputation import likeliest_workers
from whoknows.models.iglms.rounds import Round, fit_graph, next_round
from whoknows.models.iglms.training_set import TrainingSet, answerers
from whoknows.settings import Settings
from whoknows.skill_matrix import SkillMatrix
from whoknows.solver.fusion import prepare
from whoknows.work import progress

MOST_CASES = 5000, 1500  # people, and questions to set their own against
LR_WORKERS = 500  # LR fits each worker alone, so a sample is enough to choose its penalty


@dataclass(frozen=True)
class Validation:
    """The training answers, and the validation cases that judge what is fitted to them."""

    data: TrainingSet
    workers: np.ndarray  # the people behind the jobs' columns
    skills: SkillMatrix  # of every question
    cases: Cases

    @classmethod
    def of(cls, history: History, split: Split, settings: Settings) -> "Validation":
        training = split.training(history)
        workers = answerers(training)
        cases = Cases.of(history.answered(), workers, split.validation, MOST_CASES, settings.seed)
        return cls(TrainingSet.of(training, settings), workers, history.questions.skills, cases)

    @property
    def judged(self) -> np.ndarray:
        """The workers who have a case."""
        return self.workers.searchsorted(self.cases.people)

    def auc(self, expertise: np.ndarray) -> float:
        """The mean AUC of skills × workers."""
        aucs = self.cases.linear_auc(self.skills, expertise[:, self.judged])
        return float(aucs.mean()) if len(aucs) else 0.5

    def choose(
        self, settings: Settings, name: str, auc_with: Callable[[Settings], float]
    ) -> Settings:
        """Walk along a setting's grid from its default, for as long as the AUC rises."""
        grid = GRIDS[name]
        usual = strength_of(settings, self.data) if name == "strength" else value_of(settings, name)
        if getattr(settings.iglms, name) is not None or not len(self.cases.people):
            return with_values(settings, **{name: usual})
        best = start = grid.index(usual)
        highest = auc_with(with_values(settings, **{name: usual}))
        for way in (1, -1):
            while (best - start) * way >= 0 and 0 <= best + way < len(grid):
                auc = auc_with(with_values(settings, **{name: grid[best + way]}))
                if auc <= highest:
                    break
                best, highest = best + way, auc
        return with_values(settings, **{name: grid[best]})


def tune_reglms(validation: Validation, settings: Settings) -> Settings:
    def auc_with(tried: Settings) -> float:
        return validation.auc(ridge_regression(validation.data, value_of(tried, "ridge")))

    return validation.choose(settings, "ridge", auc_with)


def tune_lr(validation: Validation, settings: Settings) -> Settings:
    sample = replace(validation, cases=validation.cases.thinned(LR_WORKERS))

    def auc_with(tried: Settings) -> float:
        ridge = value_of(tried, "logistic_ridge")
        expertise, _ = logistic_regression(sample.data, ridge, tried.seed, sample.judged)
        return float(sample.cases.linear_auc(sample.skills, expertise).mean())

    return sample.choose(settings, "logistic_ridge", auc_with)


def fits_by_strength(
    data: TrainingSet, graph: Graph, settings: Settings
) -> Callable[[float], Round]:
    """Expertise shrinks about as the strength grows, so each fit starts from the nearest."""
    tiled, fits = prepare(graph.edges), dict[float, Round]()

    def fit(strength: float) -> Round:
        if strength not in fits:
            last = min(fits, key=lambda other: abs(math.log(other / strength)), default=None)
            start = None if last is None else fits[last].expertise * ((1 + last) / (1 + strength))
            fits[strength] = fit_graph(data, tiled, with_values(settings, strength=strength), start)
        return fits[strength]

    return fit


def tune_glms(validation: Validation, graph: Graph, settings: Settings) -> tuple[Settings, Round]:
    """The settings with λ chosen, and the fit that they give."""
    fit = fits_by_strength(validation.data, graph, settings)

    def auc_with(tried: Settings) -> float:
        return validation.auc(fit(strength_of(tried, validation.data)).expertise)

    chosen = validation.choose(settings, "strength", auc_with)
    return chosen, fit(strength_of(chosen, validation.data))


def tune_iglms(validation: Validation, glms: Round, settings: Settings) -> tuple[Settings, Round]:
    """Choose k and then τ on the first round, and then the round. Also gives that round's fit."""
    data, fixed = validation.data, settings.iglms.rounds
    if fixed == 0 or (fixed is None and not len(validation.cases.people)):
        usual = {name: value_of(settings, name) for name in ("imputed", "imputed_value")}
        return with_values(settings, rounds=0, **usual), glms
    most = settings.iglms.imputed or int(max(GRIDS["imputed"]))
    likeliest = likeliest_workers(data, glms.expertise, most, settings.seed)

    @cache
    def first_round(count: float, value: float) -> tuple[Round, float]:
        tried = with_values(settings, imputed=count, imputed_value=value)
        fitted = next_round(data, glms, tried, likeliest)
        return fitted, validation.auc(fitted.expertise)

    def first_of(tried: Settings) -> tuple[Round, float]:
        return first_round(value_of(tried, "imputed"), value_of(tried, "imputed_value"))

    for name in ("imputed", "imputed_value"):
        settings = validation.choose(settings, name, lambda tried: first_of(tried)[1])
    best, highest, rounds = glms, validation.auc(glms.expertise), 0
    for number in progress(range(1, (fixed or PAPER_ROUNDS) + 1), "Imputing"):
        fitted = next_round(data, best, settings) if rounds else first_of(settings)[0]
        auc = validation.auc(fitted.expertise)
        if fixed is None and auc <= highest:
            break
        best, highest, rounds = fitted, auc, number
    return with_values(settings, rounds=rounds), best
