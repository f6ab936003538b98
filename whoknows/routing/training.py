"""Fitting the ranker. Both its parts learn which person on a shortlist answered, by softmax."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import lightgbm
import numpy as np
from scipy import optimize, special

from whoknows.measures.ranks import best_ranks
from whoknows.routing.lessons import Lessons
from whoknows.routing.ranker import NOBODY, Ranker, finalists, log_shares
from whoknows.settings import Settings
from whoknows.work import cores

HELD_OUT, MOST_HELD_OUT = 0.15, 1500
FEWEST_LESSONS = 50
RULES = {
    "their recent answers to similar questions": "shortlist: share",
    "their recent answers": "activity: answers over 30 days",
    "their number of answers": "activity: answers over 1500 days",
}
RIDGE = 70.0
LESSONS_PER_TREE = 40
TREES = {
    "learning_rate": 0.08,
    "num_leaves": 12,
    "min_data_in_leaf": 100,
    "lambda_l2": 30,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Trained:
    ranker: Ranker
    trial: Ranker  # the same, but sure not to have learnt from the questions held out
    held_out: np.ndarray  # their rows in the history
    note: str | None = None


def train(lessons: Lessons, settings: Settings) -> Trained:
    """Learn from the earlier lessons, and calibrate on the latest."""
    count = len(lessons.rows)
    split = count - min(MOST_HELD_OUT, math.ceil(count * HELD_OUT))
    earlier, latest = lessons[:split], lessons[split:]
    usable = int(earlier.answered.any(axis=1).sum())
    if usable < FEWEST_LESSONS:
        return _fall_back(lessons, split, usable)
    ranker = trial = calibrate(fit_ranker(earlier, settings), latest)
    if len(latest.rows) < MOST_HELD_OUT:  # a small community cannot spare them
        ranker = replace(fit_ranker(lessons, settings), calibration=trial.calibration)
    return Trained(ranker, trial, latest.rows)


def _fall_back(lessons: Lessons, split: int, usable: int) -> Trained:
    """The single signal that ranks the earlier lessons best."""
    earlier = lessons[:split][lessons.answered[:split].any(axis=1)]
    rules = {
        rule: Ranker([name], np.ones(1))
        for rule, name in RULES.items()
        if name in lessons.signals.names
    }
    best = max(
        rules,
        key=lambda rule: (
            1 / best_ranks(rules[rule].merits(earlier.signals), earlier.answered)
        ).sum(),
    )
    ranker = calibrate(rules[best], lessons)
    note = (
        f"Too little history to train a ranker: it needs {FEWEST_LESSONS} questions answered by "
        f"people who had answered before, and there are {usable}. People are ranked by {best}, "
        "which did best on those."
    )
    return Trained(ranker, ranker, lessons.rows[split:], note)


def fit_ranker(lessons: Lessons, settings: Settings) -> Ranker:
    """An uncalibrated ranker. It gets as many trees as its lessons can bear."""
    lessons = lessons[lessons.answered.any(axis=1)]
    linear = Ranker(lessons.signals.names, _fit_weights(lessons))
    trees = min(settings.router.trees, len(lessons.rows) // LESSONS_PER_TREE)
    if not trees:
        return linear
    return replace(linear, trees=_fit_trees(lessons, linear, trees, settings.seed))


def calibrate(ranker: Ranker, lessons: Lessons) -> Ranker:
    """Fit chances by logistic regression, on lessons that include unanswered questions."""
    listed = lessons.signals.people >= 0
    terms = np.stack(ranker.calibration_terms(lessons.signals), axis=-1)[listed]
    answered = lessons.answered[listed]
    # With few lessons, a chance stays near the person's share of the shortlist.
    usual = np.eye(terms.shape[1])[0]
    ridge = np.append([10, 1], np.full(len(usual) - 2, 30))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, pull = terms @ weights, ridge * (weights - usual)
        value = (np.logaddexp(0, odds) - answered * odds).sum() + pull @ (weights - usual) / 2
        return value, (special.expit(odds) - answered) @ terms + pull

    chances = special.expit(terms @ usual)
    curvature = (terms.T * chances * (1 - chances)) @ terms + np.diag(ridge)
    weights = _minimise(loss, usual, curvature)
    weights[0] = max(weights[0], 0.1)  # so that the order stands
    return replace(ranker, calibration=tuple(weights.tolist()))


def _targets(lessons: Lessons) -> tuple[np.ndarray, np.ndarray]:
    """Each answerer's weight, and each question's. Many answers count for less than their sum."""
    targets = lessons.answered / np.sqrt(lessons.answered.sum(axis=1, keepdims=True))
    return targets, targets.sum(axis=1, keepdims=True)


def _fit_weights(lessons: Lessons) -> np.ndarray:
    listed = lessons.signals.people >= 0
    targets, sizes = _targets(lessons)
    even = (listed / listed.sum(axis=1, keepdims=True)).astype(np.float32)
    values = lessons.signals.values.swapaxes(1, 2).copy()
    values -= even[:, None] @ values
    values *= listed[..., None]
    rows = values.reshape(-1, values.shape[2])
    products = (rows.T @ rows).astype(float) / listed.sum()
    ridge = RIDGE * (products.diagonal() + 1e-3)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        merits = (rows @ weights.astype(np.float32)).reshape(listed.shape)
        shares = log_shares(np.where(listed, merits, NOBODY))
        errors = (sizes * np.exp(shares) - targets).astype(np.float32)
        value = ridge @ weights**2 / 2 - (targets * shares).sum()
        return value, errors.ravel() @ rows + ridge * weights

    return _minimise(loss, np.zeros(len(ridge)), products * sizes.sum() + np.diag(ridge))


def _fit_trees(lessons: Lessons, linear: Ranker, count: int, seed: int) -> str:
    targets, sizes = _targets(lessons)
    start = linear.merits(lessons.signals)
    final, rows = finalists(lessons.signals, start)
    odds = np.exp(log_shares(start))
    others = odds.sum(axis=1, where=~final)
    question = np.nonzero(final)[0]
    odds, targets, sizes = odds[final], targets[final], sizes[question, 0]

    def slopes(corrections: np.ndarray, _: lightgbm.Dataset) -> tuple[np.ndarray, np.ndarray]:
        shares = odds * np.exp(corrections)
        shares /= (np.bincount(question, shares) + others)[question]
        return sizes * shares - targets, sizes * shares * (1 - shares)

    data = lightgbm.Dataset(rows, targets)
    options = TREES | {"objective": slopes, "seed": seed, "num_threads": cores()}
    text = lightgbm.train(options, data, count).model_to_string()
    return text[: text.index("\nfeature_importances:")]  # the rest names this machine's threads


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, curvature: np.ndarray
) -> np.ndarray:
    """L-BFGS, in coordinates where a guess at the curvature is the identity."""
    basis = np.linalg.inv(np.linalg.cholesky(curvature)).T

    def rotated(step: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(start + basis @ step)
        return value, gradient @ basis

    options = {"maxiter": 25, "ftol": 1e-6}
    found = optimize.minimize(rotated, 0 * start, jac=True, method="L-BFGS-B", options=options)
    return start + basis @ found.x
