"""Topics, and the mixture of them in a question.

Inference is LDA's variational E-step (Hoffman, Blei and Bach, 2010) on many questions at once.
It starts from a fixed point, so a question gets the same mixture alone as in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from whoknows.work import blocks, in_threads

STEPS = 4  # more give sharper mixtures, but less coherent topics and a lower AUC on validation
CACHE_FLOATS = 150_000  # a group's word-by-topic weights should stay in the core's cache
TINY = np.float32(1e-30)  # keeps a word that no topic has from dividing by zero


@dataclass(frozen=True)
class Topics:
    weights: np.ndarray  # words × topics: exp E[log p(word | topic)]
    prior: float  # α

    def mixtures(self, words: sparse.csr_array) -> np.ndarray:
        """Questions × topics; each row sums to 1."""
        gamma = np.full((words.shape[0], self.weights.shape[1]), self.prior, np.float32)
        for rows, width in self._groups(words):
            places, counts = _padded(words, rows, width)
            gamma[rows] = self._infer(self.weights[words.indices[places]], counts)[:, 0]
        gamma /= gamma.sum(axis=1, keepdims=True)
        return gamma

    def expected_counts(self, words: sparse.csr_array) -> np.ndarray:
        """Words × topics: how often each topic is expected to have produced each word."""
        beliefs = np.zeros((words.shape[0], self.weights.shape[1]), np.float32)
        ratios = words.astype(np.float32, copy=True)

        def infer_group(group: tuple[np.ndarray, int]) -> None:
            places, counts = _padded(words, *group)
            weights, real = self.weights[words.indices[places]], counts[:, 0] > 0
            belief = exp_digamma(self._infer(weights, counts))
            beliefs[group[0]] = belief[:, 0]
            ratios.data[places[real]] = _over_likelihood(counts, belief, weights)[:, 0][real]

        in_threads(infer_group, list(self._groups(words)))
        expected = ratios.T @ beliefs
        expected *= self.weights
        return expected

    def _infer(self, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """γ, questions × 1 × topics, from the weights of their words and the counts of those."""
        belief = np.ones((len(weights), 1, weights.shape[2]), np.float32)
        for step in range(1, STEPS + 1):
            gamma = _over_likelihood(counts, belief, weights) @ weights
            gamma *= belief
            gamma += self.prior
            if step < STEPS:
                belief = exp_digamma(gamma)
        return gamma

    def _groups(self, words: sparse.csr_array) -> Iterator[tuple[np.ndarray, int]]:
        """Rows of like length, and the width they are padded to, which depends on the row alone."""
        lengths = words.indptr[1:] - words.indptr[:-1]
        step = np.where(lengths <= 32, 4, 16)
        widths = -(-lengths // step) * step
        order = widths.argsort(kind="stable")
        widths = widths[order]
        changes = (widths[1:] != widths[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *changes.tolist(), len(order)]):
            if stop > start and (width := int(widths[start])):
                size = max(1, CACHE_FLOATS // (width * self.weights.shape[1]))
                for block in blocks(stop - start, size):
                    yield order[start:stop][block], width


def exp_digamma(x: np.ndarray) -> np.ndarray:
    """exp ψ(x) to about 1e-3, from the recurrence and the asymptotic series."""
    shifted = x + 1.5
    return (shifted + (1 / 24) / shifted) * np.exp(-1 / x - 1 / (x + 1))


def _padded(words: sparse.csr_array, rows: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each row's words are stored, and their counts as rows × 1 × `width`: 0 for padding."""
    places, ends = words.indptr[rows, None] + np.arange(width), words.indptr[rows + 1, None]
    real = places < ends
    places = np.minimum(places, ends - 1)
    return places, np.multiply(words.data[places], real, dtype=np.float32)[:, None, :]


def _over_likelihood(counts: np.ndarray, belief: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return counts / (belief @ weights.transpose(0, 2, 1) + TINY)
