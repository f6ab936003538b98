"""Which missing responses to impute (Xie et al., SDM 2016, Algorithm 2)."""

import numpy as np
from scipy import sparse

from whoknows.measures.ranks import take_best
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.work import blocks, in_threads

MOST_PREDICTIONS = 200_000_000  # jobs × workers in one round; past it, jobs are sampled
PREDICTIONS_AT_ONCE = 1_000_000


def likeliest_workers(
    data: TrainingSet, expertise: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Jobs × `count`: the workers with the highest prediction and no response, best first.

    It holds -1 where too few responses are missing, and for jobs outside the sample.
    """
    jobs, workers = data.responses.shape
    sample = np.sort(np.random.default_rng(seed).permutation(jobs)[: MOST_PREDICTIONS // workers])
    weights = expertise.astype(np.float32)
    intercepts = data.intercepts(expertise).astype(np.float32)
    likeliest, answered = np.full((jobs, count), -1, np.int32), data.answered

    def fill(block: slice) -> None:
        rows = sample[block]
        predictions = data.skills[rows] @ weights
        predictions += intercepts
        predictions[answered[rows].nonzero()] = -np.inf
        likeliest[rows] = take_best(predictions, count)[0]

    in_threads(fill, blocks(len(sample), max(64, PREDICTIONS_AT_ONCE // workers)))
    return likeliest


def imputed_responses(likeliest: np.ndarray, value: float, workers: int) -> sparse.csr_array:
    """Ŷ − Y: jobs × workers, with the value τ for each of a job's likeliest workers."""
    jobs, places = np.nonzero(likeliest >= 0)
    cells = jobs.astype(np.int32), likeliest[jobs, places]
    values = np.full(len(jobs), value, np.float32)
    return sparse.csr_array((values, cells), shape=(len(likeliest), workers))
