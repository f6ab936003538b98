"""Guessing the responses that are missing (Xie et al., SDM 2016, Algorithm 2)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.measures.ranks import take_best
from whoknows.models.iglms.problem import Jobs
from whoknows.work import blocks, in_threads

MOST_PREDICTIONS = 200_000_000  # jobs × workers in one round; past it, jobs are sampled
PREDICTIONS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Guesses:
    """The likeliest missing responses of each job, or of each worker, best first."""

    jobs: np.ndarray  # these three have one row for each job or worker
    workers: np.ndarray
    predictions: np.ndarray  # -inf where too few responses are missing
    shape: tuple[int, int]

    def matrix(self, count: int, by_confidence: bool) -> sparse.csr_array:
        """Jobs × workers: 1 for the first `count` of each row, or their ratio to its best."""
        jobs, workers, predictions = (
            part[:, :count] for part in (self.jobs, self.workers, self.predictions)
        )
        weights = np.isfinite(predictions).astype(np.float32)
        if by_confidence:
            weights = predictions.clip(0) / predictions[:, :1].clip(np.finfo(np.float32).tiny)
        kept = weights > 0
        cells = jobs[kept].astype(np.int32), workers[kept].astype(np.int32)
        return sparse.csr_array((weights[kept], cells), shape=self.shape)


def guess(jobs: Jobs, expertise: np.ndarray, count: int, per_worker: bool, seed: int) -> Guesses:
    shape = jobs.responses.shape
    affordable = max(1, MOST_PREDICTIONS // shape[1])
    sample = np.sort(np.random.default_rng(seed).permutation(shape[0])[:affordable])
    known = jobs.answered[sample]
    skills = np.column_stack([jobs.skills[sample], np.ones(len(sample), np.float32)])
    experts = np.vstack([expertise, jobs.intercepts(expertise)]).T.astype(np.float32, order="C")
    if per_worker:
        rows, columns, predictions = _highest(experts, skills, known.T.tocsr(), count)
        return Guesses(sample[columns], rows, predictions, shape)
    rows, columns, predictions = _highest(skills, experts, known, count)
    return Guesses(sample[rows], columns, predictions, shape)


def _highest(
    left: np.ndarray, right: np.ndarray, known: sparse.csr_array, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and values of the highest unknown entries in each row of `left @ right.T`."""
    rows = np.repeat(np.arange(len(left))[:, None], count, axis=1)
    columns, values = np.empty_like(rows), np.empty(rows.shape, np.float32)

    def fill(block: slice) -> None:
        products = left[block] @ right.T
        products[known[block].nonzero()] = -np.inf
        best, predictions = take_best(products, count)
        columns[block], values[block] = best, np.where(best < 0, -np.inf, predictions)

    in_threads(fill, blocks(len(left), max(64, PREDICTIONS_AT_ONCE // len(right))))
    return rows, columns, values
