"""TUEF (Amendola, Passarella and Perego, ECIR 2024): a shortlist, reranked by LambdaMART."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History, Questions
from whoknows.models.retrieval.holdout import Trial
from whoknows.models.tuef.shortlist import FEATURES, Shortlist, Shortlister
from whoknows.settings import Settings
from whoknows.work import blocks, progress

MOST_LESSONS = 4000  # questions that the ranker learns from
LESSON_SHARE = 0.5  # and the share of the history, at its end, that they come from
FEWEST_LESSONS = 10
STAGES = 8  # graphs are rebuilt this often during the lessons, or the trees learn their staleness
VALIDATION_SHARE = 0.3
THRESHOLDS = (1, 3, 8, 20)
LEAVES = (8, 3, 24)
ROUNDS = (20, 50, 100, 150)
UNLISTED = -100  # below any score that the trees give


class Choice(NamedTuple):
    """What validation picks. The first field is the MRR that it gave."""

    mrr: float
    threshold: int
    leaves: int
    rounds: int


@dataclass(frozen=True)
class Tuef:
    """The trees rank the experts on a shortlist. All others follow, by their count of answers."""

    shortlister: Shortlister
    threshold: int  # the wins that make an expert
    trees: str  # in LightGBM's text format

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        lessons = _lessons(Trial.latest(history, MOST_LESSONS, LESSON_SHARE), settings.seed)
        choice = _choose(lessons, settings)
        trees = _train(_experts(lessons, choice.threshold), choice.leaves, choice.rounds, settings)
        return cls(
            Shortlister.fit(history, settings.seed), choice.threshold, trees.model_to_string()
        )

    def observe(self, history: History) -> Self:
        return replace(self, shortlister=self.shortlister.observe(history))

    def score(self, questions: Questions) -> np.ndarray:
        scores = np.empty((len(questions), len(self.shortlister.people)), np.float32)
        shortlists = []
        for row, (shortlist, answers) in enumerate(self.shortlister.shortlists(questions)):
            scores[row] = UNLISTED + np.log1p(answers, dtype=np.float32)
            shortlists.append(shortlist)
        listed = _experts(_table(shortlists), self.threshold) if shortlists else pl.DataFrame()
        if listed.height:
            merits = self._booster.predict(_features(listed), num_threads=1)
            scores[listed["question"], listed["person"]] = merits
        return scores

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees)


def _table(shortlists: list[Shortlist]) -> pl.DataFrame:
    """One row per place on a shortlist: `question`, `person` and FEATURES."""
    features = np.concatenate([shortlist.features for shortlist in shortlists])
    people = [shortlist.people for shortlist in shortlists]
    question = np.repeat(np.arange(len(people)), list(map(len, people)))
    table = pl.DataFrame(features, FEATURES, orient="row")
    return table.with_columns(question=question, person=np.concatenate(people))


def _experts(table: pl.DataFrame, threshold: int) -> pl.DataFrame:
    return table.filter(pl.col("wins") >= threshold)


def _features(table: pl.DataFrame) -> np.ndarray:
    return table.select(FEATURES).to_numpy(order="c")


def _lessons(trial: Trial, seed: int) -> pl.DataFrame:
    """The latest questions' shortlists, from graphs that have not seen them; and who `answered`."""
    if len(trial.questions) < FEWEST_LESSONS:
        raise TooLittleHistory(
            f"tuef learns from late questions that an earlier answerer took on. It needs "
            f"{FEWEST_LESSONS}, and there are {len(trial.questions)}. Use a longer history."
        )

    def shortlists(rows: slice) -> list[Shortlist]:
        questions = trial.questions[rows]
        past = trial.present.before(questions.table["created"][0])
        later = trial.present.before(questions.table["created"][-1])
        shortlister = Shortlister.fit(past, seed).observe(later)
        return [shortlist for shortlist, _ in shortlister.shortlists(questions)]

    stages = blocks(len(trial.questions), math.ceil(len(trial.questions) / STAGES))
    parts = map(shortlists, progress(stages, "Shortlisting"))
    table = _table([shortlist for part in parts for shortlist in part])
    question, person = table["question"].to_numpy(), table["person"].to_numpy()
    table = table.with_columns(answered=trial.answerers[question, person] > 0)
    return table.filter(person != trial.askers[question])


def _choose(lessons: pl.DataFrame, settings: Settings) -> Choice:
    """The threshold, then the trees' size, that rank the last of the lessons best."""
    late = pl.col("question") > (1 - VALIDATION_SHARE) * pl.max("question")
    training, validation = lessons.filter(~late), lessons.filter(late)

    def attempt(threshold: int, leaves: int) -> Choice:
        trees = _train(_experts(training, threshold), leaves, ROUNDS[-1], settings)
        listed = _experts(validation, threshold)
        rank = pl.col("merit").rank(descending=True).filter("answered").min()
        features, merits, choices = _features(listed), np.zeros(listed.height), []
        for done, rounds in pairwise((0, *ROUNDS)):
            merits = merits + trees.predict(features, done, rounds - done, num_threads=1)
            ranks = listed.with_columns(merit=merits).group_by("question").agg(rank)["merit"]
            mrr = (1 / ranks.sort()).sum() / validation["question"].n_unique()
            choices.append(Choice(float(mrr), threshold, leaves, rounds))
        return max(choices)

    wanted = THRESHOLDS if settings.tuef.min_answers is None else [settings.tuef.min_answers]
    possible = [
        threshold
        for threshold in wanted
        if all(_experts(part, threshold)["answered"].any() for part in (training, validation))
    ]
    if not possible:
        raise TooLittleHistory(
            f"tuef finds too few late questions answered by an expert, with tuef.min_answers at "
            f"{wanted[0]}. Use a longer history, or lower that setting."
        )
    best = max(attempt(threshold, LEAVES[0]) for threshold in possible)
    return max(best, *(attempt(best.threshold, leaves) for leaves in LEAVES[1:]))


def _train(lessons: pl.DataFrame, leaves: int, rounds: int, settings: Settings) -> Any:
    import lightgbm

    lessons = lessons.filter(pl.col("answered").any().over("question"))
    parameters = {
        "objective": "lambdarank",
        "lambdarank_truncation_level": 10,
        "num_leaves": leaves,
        "learning_rate": 0.08,
        "min_data_in_leaf": int(np.clip(lessons.height // 100, 2, 150)),
        "lambda_l2": 5,
        "max_bin": 63,
        "bin_construct_sample_cnt": 20_000,
        # Random splits keep the trees from memorising whoever was busy during the lessons.
        "extra_trees": True,
        "feature_fraction": 0.4,
        "seed": settings.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    sizes = lessons["question"].unique_counts().to_numpy()
    examples = lightgbm.Dataset(_features(lessons), lessons["answered"].to_numpy(), group=sizes)
    return lightgbm.train(parameters, examples, rounds)
