"""Seeded graphs for the tests of the fusion kernel and the solver."""

import numpy as np
from scipy import sparse


def signed_graph(workers, density=0.3, seed=0):
    """Symmetric, with weights of both signs that float32 holds exactly."""
    generator = np.random.default_rng(seed)
    pairs = sparse.random_array((workers, workers), density=density, rng=generator)
    pairs.data = generator.uniform(-1, 1, pairs.nnz).astype(np.float32).astype(float)
    upper = sparse.triu(pairs, 1)
    return sparse.csr_array(upper + upper.T)
