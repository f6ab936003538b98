"""What the router keeps of a text: its most telling words, and its place in the likeness space."""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from whoknows.compiled import kernel

QUESTION_WORDS = 24  # only the most telling count, which bounds the time that a question takes


class Terms(NamedTuple):
    """The keys of each of some texts. Text `n` has the places `starts[n]` to `starts[n + 1]`."""

    starts: np.ndarray
    keys: np.ndarray
    weights: np.ndarray

    @classmethod
    def one_each(cls, keys: np.ndarray) -> "Terms":
        return cls(np.arange(len(keys) + 1), keys, np.ones(len(keys)))

    def per_key(self, values: np.ndarray) -> np.ndarray:
        """Each text's value, once for each of its keys."""
        return values.repeat(self.starts[1:] - self.starts[:-1])


def telling_words(counts: sparse.csr_array, idf: np.ndarray, most: int) -> Terms:
    """Each text's words of highest tf-idf. The squares of their weights sum to 1."""
    if counts.shape[1] != len(idf):  # kernels do not check their indices
        raise ValueError("These texts were encoded with another vocabulary than the model's.")
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    return Terms(*_telling(starts, words, counts.data.astype(np.float32, copy=False), idf, most))


@kernel
def _telling(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, idf: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept = np.zeros(len(starts), np.int64)
    kept[1:] = np.cumsum(np.minimum(starts[1:] - starts[:-1], most))
    keys, weights = np.zeros(kept[-1], np.int64), np.zeros(kept[-1])
    for text in range(len(starts) - 1):
        first, last = kept[text], kept[text + 1] - 1
        for entry in range(starts[text], starts[text + 1]):
            word, weight = words[entry], np.float64(idf[words[entry]])
            if counts[entry] != 1:
                weight *= 1 + math.log(np.float64(counts[entry]))
            # An insertion sort, heaviest first. Ties go to the lower word, whatever their order.
            place = min(first + entry - starts[text], last + 1)
            while place > first and (weights[place - 1], word) < (weight, keys[place - 1]):
                if place <= last:
                    keys[place], weights[place] = keys[place - 1], weights[place - 1]
                place -= 1
            if place <= last:
                keys[place], weights[place] = word, weight
        squares = 0.0
        for place in range(first, last + 1):
            squares += weights[place] * weights[place]
        weights[first : last + 1] /= math.sqrt(squares)
    return kept, keys, weights
