"""The paper's baselines, which fit each worker alone (Xie et al., SDM 2016, Section 5.2)."""

import numpy as np
from scipy import sparse

from whoknows.models.iglms.training_set import ROWS_AT_ONCE, TrainingSet
from whoknows.solver.least_squares import products
from whoknows.work import blocks, in_threads

NEGATIVES = 2048  # LR sets a worker's jobs against a sample of this many others
WORKERS_AT_ONCE = 256
MOST_STEPS = 60
TOLERANCE = 1e-3  # of the fall in LR's loss that is left, per response


def summed_skills(data: TrainingSet) -> np.ndarray:
    """The LDA baseline: skills × workers, the sum over each worker's jobs."""
    return products(data.skills, data.answered)[1]


def ridge_regression(data: TrainingSet, ridge: float) -> np.ndarray:
    """RegLMS (Eq. 2.3): B = (XᵀX + λI)⁻¹XᵀY."""
    problem = data.problem
    vectors = problem.eigenvectors
    return (vectors / (problem.eigenvalues + ridge * data.scale)) @ vectors.T @ problem.cross


def logistic_regression(
    data: TrainingSet, ridge: float, seed: int, workers: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """LR: skills × workers, and each worker's intercept, which is not penalised."""
    count = data.skills.shape[0]
    sample = np.sort(np.random.default_rng(seed).permutation(count)[:NEGATIVES])
    centre = data.centre
    covariance = data.problem.gram / count - (0 if data.centred else np.outer(centre, centre))
    spreads, basis = np.linalg.eigh(covariance)
    # Centred and turned to their principal axes, skills make the Hessian nearly diagonal.
    inputs = np.ones((count, len(basis) + 1), np.float32)
    for rows in blocks(count, ROWS_AT_ONCE):
        inputs[rows, 1:] = (data.skills[rows] - centre.astype(np.float32)) @ basis.astype("f4")
    spreads = np.append(1, spreads.clip(0)).astype(np.float32)
    penalties = np.append(0, np.full(len(basis), ridge * data.scale / count)).astype(np.float32)
    answered = data.answered.T.tocsr()
    answered = answered if workers is None else answered[workers]

    def fit(block: slice) -> np.ndarray:
        return _descend(inputs, answered[block], sample, spreads, penalties)

    weights = np.concatenate(
        in_threads(fit, blocks(answered.shape[0], WORKERS_AT_ONCE), "Fitting LR")
    )
    expertise = basis @ weights[:, 1:].T
    return expertise, weights[:, 0] - centre @ expertise


def _descend(
    inputs: np.ndarray,
    answered: sparse.csr_array,
    sample: np.ndarray,
    spreads: np.ndarray,
    penalties: np.ndarray,
) -> np.ndarray:
    """Scaled gradient descent, in which each worker has a step size of their own."""
    done = answered.sum(axis=1)
    weights = np.zeros((len(done), len(spreads)), np.float32)
    weights[:, 0] = np.log((done + 0.5) / (len(inputs) - done + 0.5))
    scaling = 1 / (done[:, None] * spreads + penalties)
    steps = np.ones(len(done), np.float32)
    loss, gradient = _loss(weights, inputs, answered, sample, penalties)
    for _ in range(MOST_STEPS):
        left = (gradient**2 * scaling).sum(axis=1)
        active = np.flatnonzero(left > TOLERANCE * (weights**2 / scaling)[:, 1:].sum(axis=1))
        if not len(active):
            break
        move = -steps[active, None] * scaling[active] * gradient[active]
        tried = weights[active] + move
        new_loss, new_gradient = _loss(tried, inputs, answered[active], sample, penalties)
        # The step that would have been best along this line, were the loss quadratic.
        curvature = ((new_gradient - gradient[active]) * move).sum(axis=1)
        best = steps[active] ** 2 * left[active] / np.maximum(curvature, 1e-30)
        better = new_loss <= loss[active]
        steps[active] = np.where(better, np.minimum(best, 4 * steps[active]), steps[active] / 3)
        moved = active[better]
        weights[moved], loss[moved] = tried[better], new_loss[better]
        gradient[moved] = new_gradient[better]
    return weights


def _loss(
    weights: np.ndarray,
    inputs: np.ndarray,
    answered: sparse.csr_array,
    sample: np.ndarray,
    penalties: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each worker's penalised log loss, and its gradient."""
    workers, done = answered.nonzero()
    margins = np.einsum("ij,ij->i", weights[workers], inputs[done])
    misses = np.logaddexp(0, -margins)
    pulls = sparse.csr_array((np.expm1(-misses), done, answered.indptr), shape=answered.shape)
    others = inputs[sample]
    odds = np.exp(np.minimum(weights @ others.T, 60))
    seen = answered[:, sample]
    odds[seen.nonzero()] = 0
    stands_for = (len(inputs) - answered.sum(axis=1)) / (len(sample) - seen.sum(axis=1)).clip(1)
    loss = (
        np.bincount(workers, misses, len(weights))
        + stands_for * np.log1p(odds).sum(axis=1)
        + weights**2 @ penalties / 2
    )
    pushes = stands_for[:, None] * (odds / (1 + odds) @ others)
    return loss, pulls @ inputs + pushes + weights * penalties
