"""Turning a network's order into chances, by logistic regression on the holdout."""

import numpy as np
from scipy import special

from whoknows.models.router.examples import Examples
from whoknows.models.router.features.context import Context
from whoknows.models.router.ranker import Network, Ranker, log_shares
from whoknows.work import blocks

# Each weight has a usual value, and a ridge that holds it there. With few examples, a chance
# stays near the person's share of the shortlist times the site's answer rate. Late
# answers are so few that looser ridges fitted their noise.
SLOPE, INTERCEPT, ANSWER_RATE, OTHERS = (1.05, 1000), (0, 3), (1, 500), (0, 500)
LEAST_SLOPE = 0.1  # so that the order stands
NEWTON_STEPS = 8
EXAMPLES_AT_ONCE = 256


def calibrate(network: Network, examples: Examples) -> Ranker:
    """The examples include unanswered questions, each standing for `weight` like it."""
    rows, features = np.flatnonzero(examples.in_holdout & examples.judged), examples.features
    shares = np.empty((len(rows), features.people.shape[1]))
    for block in blocks(len(rows), EXAMPLES_AT_ONCE):
        shares[block] = log_shares(network.forward(features[rows[block]]).scores)
    context, in_time = features.context[rows], examples.in_time[rows]
    counts = (features.people[rows] >= 0) * examples.weight[rows, None]
    # The answer rate is an offset. The other terms are centred, which frees the intercept.
    is_rate = np.array(Context._fields) == "answer_rate"
    centre = context.sum(axis=0, dtype=float) / max(1, len(shares)) * ~is_rate
    terms = np.column_stack([np.ones(len(shares)), context - centre])
    priors = [SLOPE, INTERCEPT, *(ANSWER_RATE if rate else OTHERS for rate in is_rate)]
    usual, ridge = np.array(priors, float).T

    weights = usual.copy()
    for _ in range(NEWTON_STEPS):
        chances = special.expit(weights[0] * shares + (terms @ weights[1:])[:, None])
        errors, spreads = counts * (chances - in_time), counts * chances * (1 - chances)
        gradient = np.append((errors * shares).sum(), errors.sum(axis=1) @ terms)
        mixed = (spreads * shares).sum(axis=1) @ terms
        curvature = np.block(
            [
                [(spreads * shares**2).sum(), mixed],
                [mixed[:, None], terms.T * spreads.sum(axis=1) @ terms],
            ]
        )
        step = np.linalg.solve(curvature + np.diag(ridge), gradient + ridge * (weights - usual))
        weights -= step / max(1, abs(step).max())  # far from the optimum, a full step overshoots
    slope, intercept, by_context = float(weights[0]), weights[1], weights[2:]
    return Ranker(
        network, max(slope, LEAST_SLOPE), float(intercept - centre @ by_context), by_context
    )
