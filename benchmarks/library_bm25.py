"""bm25s over rows of counts: the peer for speed, and a test's oracle."""

from itertools import pairwise

import bm25s
import numpy as np
from scipy import sparse


def token_lists(counts: sparse.csr_array) -> list[list[int]]:
    tokens = np.repeat(counts.indices, counts.data.astype(np.int32)).tolist()
    ends = np.cumsum(counts.sum(axis=1).astype(np.int64)).tolist()
    return [tokens[start:end] for start, end in pairwise([0, *ends])]


def bm25_index(counts: sparse.csr_array, backend: str = "numpy") -> bm25s.BM25:
    """An index whose documents are the rows and whose token ids are the columns."""
    index, vocabulary = bm25s.BM25(backend=backend), {w: w for w in range(counts.shape[1])}
    index.index((token_lists(counts), vocabulary), create_empty_token=False, show_progress=False)
    return index
