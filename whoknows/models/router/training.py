"""Fitting the ranker. Both its parts learn which person on a shortlist answered, by softmax."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import lightgbm
import numpy as np
from scipy import optimize, special

from whoknows.measures.ranks import best_ranks
from whoknows.models.router.examples import MOST_HELD_OUT, Lessons
from whoknows.models.router.ranker import NOBODY, Ranker, finalists, log_shares
from whoknows.models.router.signals import Signals
from whoknows.settings import Settings
from whoknows.work import cores

FEWEST_LESSONS = 50
RULES = {
    "their recent answers to similar questions": "shortlist: share",
    "their recent answers": "activity: answers over 30 days",
    "their number of answers": "activity: answers over 1500 days",
}
RIDGE = 70.0
# The usual weight of each term of the calibration, and how firmly it is held there. With few
# lessons, a chance stays near the person's share times the site's answers per question.
CALIBRATION = [(1, 30), (0, 3), (1, 100)]  # log share, constant, answer rate
LESSONS_PER_TREE = 40
TREES = {
    "learning_rate": 0.14,
    "extra_trees": True,  # random thresholds, which overfit less
    "num_leaves": 20,
    "min_data_in_leaf": 100,
    "lambda_l2": 30,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,  # plenty for so few bins
    "feature_pre_filter": False,  # on a tiny site it can drop every signal, which LightGBM refuses
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Trained:
    ranker: Ranker
    trial: Ranker  # the same, but sure not to have learnt from the questions held out
    note: str | None = None


def train(lessons: Lessons, first_held_out: int, settings: Settings) -> Trained:
    """Learn from the earlier lessons, and calibrate on the latest."""
    held_out, answered = lessons.rows >= first_held_out, lessons.answered.sum(axis=1) > 0
    earlier, latest = lessons[answered & ~held_out], lessons[held_out]
    if len(earlier.rows) < FEWEST_LESSONS:
        return _fall_back(earlier, latest)
    ranker = trial = calibrate(fit_ranker(earlier, settings), latest)
    if len(latest.rows) < MOST_HELD_OUT:  # a small community cannot spare them
        ranker = replace(fit_ranker(lessons[answered], settings), calibration=trial.calibration)
    return Trained(ranker, trial)


def _fall_back(earlier: Lessons, latest: Lessons) -> Trained:
    """The single signal that ranks the earlier lessons best."""
    names = earlier.signals.names
    rules = {rule: Ranker([name], np.ones(1)) for rule, name in RULES.items() if name in names}

    def worth(rule: str) -> float:
        return (1 / best_ranks(rules[rule].merits(earlier.signals), earlier.answered)).sum()

    best = max(rules, key=worth)
    ranker = calibrate(rules[best], latest)
    note = (
        f"Too little history to train a ranker: it needs {FEWEST_LESSONS} questions answered by "
        f"people who had answered before, and has {len(earlier.rows)}. People are ranked by "
        f"{best}, which no other simple rule beat on those."
    )
    return Trained(ranker, ranker, note)


def fit_ranker(lessons: Lessons, settings: Settings) -> Ranker:
    """An uncalibrated ranker, from answered lessons. It gets as many trees as they can bear."""
    linear = Ranker(lessons.signals.names, _fit_weights(lessons))
    trees = min(settings.router.trees, len(lessons.rows) // LESSONS_PER_TREE)
    return replace(linear, trees=_fit_trees(lessons, linear, trees, settings.seed))


def calibrate(ranker: Ranker, lessons: Lessons) -> Ranker:
    """Fit chances by logistic regression, on lessons that include unanswered questions."""
    listed = lessons.signals.people >= 0
    terms = np.stack(ranker.calibration_terms(lessons.signals), axis=-1)[listed]
    answered = lessons.answered[listed]
    others = [(0, 500)] * (terms.shape[1] - len(CALIBRATION))
    usual, ridge = np.array([*CALIBRATION, *others], float).T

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
    listed, values = lessons.signals.people >= 0, lessons.signals.values
    targets, sizes = _targets(lessons)
    covariance = _covariance(lessons.signals[:: len(listed) // 2000 + 1])
    ridge = RIDGE * (covariance.diagonal() + 1e-3)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        merits = (weights.astype(np.float32) @ values).astype(float)
        shares = log_shares(np.where(listed, merits, NOBODY))
        errors = (sizes * np.exp(shares) - targets).astype(np.float32)
        gradient = (values @ errors[..., None]).sum(axis=(0, 2), dtype=float)
        return ridge @ weights**2 / 2 - (targets * shares).sum(), gradient + ridge * weights

    return _minimise(loss, np.zeros(len(ridge)), covariance * sizes.sum() + np.diag(ridge))


def _covariance(signals: Signals) -> np.ndarray:
    """How signals vary together among the people on one shortlist."""
    listed = signals.people >= 0
    centred = signals.values - signals.values.mean(axis=2, where=listed[:, None], keepdims=True)
    return np.cov(centred.swapaxes(1, 2)[listed], rowvar=False)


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
