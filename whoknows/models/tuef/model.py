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
from whoknows.models.retrieval.holdout import Holdout
from whoknows.models.tuef.shortlist import FEATURES, Shortlist, Shortlister
from whoknows.settings import Settings
from whoknows.work import blocks, progress

MOST_TRAINING_QUESTIONS = 4000  # questions that the ranker learns from
TRAINING_SHARE = 0.5  # and the share of the history, at its end, that they come from
FEWEST_TRAINING_QUESTIONS = 10
STAGES = 8  # graphs are rebuilt this often along them, or the trees would learn their staleness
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
        examples = _examples(
            Holdout.latest(history, MOST_TRAINING_QUESTIONS, TRAINING_SHARE), settings.seed
        )
        choice = _choose(examples, settings)
        trees = _train(_experts(examples, choice.threshold), choice.leaves, choice.rounds, settings)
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
            predictions = self._booster.predict(_features(listed), num_threads=1)
            scores[listed["question"], listed["person"]] = predictions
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


def _examples(holdout: Holdout, seed: int) -> pl.DataFrame:
    """Late questions' shortlists, from graphs that have not seen them; and who `answered`."""
    if len(holdout.questions) < FEWEST_TRAINING_QUESTIONS:
        raise TooLittleHistory(
            f"tuef learns from late questions that an earlier answerer took on. It needs "
            f"{FEWEST_TRAINING_QUESTIONS}, and there are {len(holdout.questions)}. "
            "Use a longer history."
        )

    def shortlists(rows: slice) -> list[Shortlist]:
        questions = holdout.questions[rows]
        past = holdout.present.before(questions.table["created"][0])
        later = holdout.present.before(questions.table["created"][-1])
        shortlister = Shortlister.fit(past, seed).observe(later)
        return [shortlist for shortlist, _ in shortlister.shortlists(questions)]

    stages = blocks(len(holdout.questions), math.ceil(len(holdout.questions) / STAGES))
    parts = map(shortlists, progress(stages, "Shortlisting"))
    table = _table([shortlist for part in parts for shortlist in part])
    question, person = table["question"].to_numpy(), table["person"].to_numpy()
    table = table.with_columns(answered=holdout.answerers[question, person] > 0)
    return table.filter(person != holdout.candidates.askers[question])


def _choose(examples: pl.DataFrame, settings: Settings) -> Choice:
    """The threshold, then the trees' size, that rank the last of the examples best."""
    late = pl.col("question") > (1 - VALIDATION_SHARE) * pl.max("question")
    training, validation = examples.filter(~late), examples.filter(late)

    def attempt(threshold: int, leaves: int) -> Choice:
        trees = _train(_experts(training, threshold), leaves, ROUNDS[-1], settings)
        listed = _experts(validation, threshold)
        rank = pl.col("prediction").rank(descending=True).filter("answered").min()
        features, predictions, choices = _features(listed), np.zeros(listed.height), []
        for done, rounds in pairwise((0, *ROUNDS)):
            predictions = predictions + trees.predict(features, done, rounds - done, num_threads=1)
            ranks = (
                listed.with_columns(prediction=predictions)
                .group_by("question")
                .agg(rank)["prediction"]
            )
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


def _train(examples: pl.DataFrame, leaves: int, rounds: int, settings: Settings) -> Any:
    import lightgbm

    examples = examples.filter(pl.col("answered").any().over("question"))
    parameters = {
        "objective": "lambdarank",
        "lambdarank_truncation_level": 10,
        "num_leaves": leaves,
        "learning_rate": 0.08,
        "min_data_in_leaf": int(np.clip(examples.height // 100, 2, 150)),
        "lambda_l2": 5,
        "max_bin": 63,
        "bin_construct_sample_cnt": 20_000,
        # Random splits keep the trees from memorising whoever was busy in those weeks.
        "extra_trees": True,
        "feature_fraction": 0.4,
        "seed": settings.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    sizes = examples["question"].unique_counts().to_numpy()
    dataset = lightgbm.Dataset(_features(examples), examples["answered"].to_numpy(), group=sizes)
    return lightgbm.train(parameters, dataset, rounds)
