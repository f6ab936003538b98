"""Topics, and the mixture of them in a question.

Inference is LDA's variational E-step (Hoffman, Blei and Bach, 2010) on many questions at once.
It starts from a fixed point, so a question gets the same mixture alone as in any batch.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.work import blocks, in_threads

STEPS = 12
_CACHE_FLOATS = 150_000  # a group's word-by-topic weights should stay in the core's cache


@dataclass(frozen=True)
class Topics:
    weights: np.ndarray  # words × topics: exp E[log p(word | topic)]
    prior: float  # α

    def mixtures(self, words: sparse.csr_array) -> np.ndarray:
        """Questions × topics; each row sums to 1."""
        shares = self.infer(words)[0]
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def infer(self, words: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
        """Each question's γ, and its word counts divided by their likelihood under it."""
        topics = self.weights.shape[1]
        gamma = np.full((words.shape[0], topics), self.prior, np.float32)
        scaled = words.astype(np.float32, copy=True)

        def infer_group(group: tuple[np.ndarray, int]) -> None:
            rows, width = group
            places = words.indptr[rows, None] + np.arange(width)
            real = places < words.indptr[rows + 1, None]
            places = np.minimum(places, words.nnz - 1)
            counts = np.where(real, words.data[places], 0).astype(np.float32)[:, None, :]
            weights = self.weights[words.indices[places]]  # questions × words × topics
            belief = np.ones((len(rows), 1, topics), np.float32)
            for _ in range(STEPS):
                ratios = counts / (belief @ weights.transpose(0, 2, 1) + 1e-30)
                shares = self.prior + belief * (ratios @ weights)
                belief = exp_digamma(shares)
            gamma[rows] = shares[:, 0]
            ratios = counts / (belief @ weights.transpose(0, 2, 1) + 1e-30)
            scaled.data[places[real]] = ratios[:, 0][real]

        in_threads(infer_group, _groups_of_like_length(words, topics), "Inferring topics")
        return gamma, scaled

    def relevance(self) -> np.ndarray:
        """Topics × words. One that all topics share counts for less (Sievert and Shirley, 2014)."""
        return np.ascontiguousarray(self.weights.T / self.weights.mean(axis=1) ** 0.4)


def exp_digamma(x: np.ndarray) -> np.ndarray:
    """exp ψ(x) to about 1e-4, from the recurrence and the asymptotic series."""
    shifted = x + 1.5
    return (shifted + (1 / 24) / shifted) * np.exp(-1 / x - 1 / (x + 1))


def _groups_of_like_length(words: sparse.csr_array, topics: int) -> list[tuple[np.ndarray, int]]:
    """Rows with the width they are padded to, which depends on the row alone."""
    lengths = np.diff(words.indptr)
    step = np.where(lengths <= 32, 4, 16)
    widths = -(-lengths // step) * step
    groups = []
    for width in np.unique(widths[widths > 0]).tolist():
        rows = np.flatnonzero(widths == width)
        size = max(1, _CACHE_FLOATS // (width * topics))
        groups += [(rows[block], width) for block in blocks(len(rows), size)]
    return groups
