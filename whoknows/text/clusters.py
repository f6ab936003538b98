"""Groups of texts that use the same words."""

import warnings

import numpy as np
from scipy import sparse

STEPS = 8
MOST_FITTED = 20_000  # more rows are only assigned to the centres that a sample gives

# Rows that are equal leave some clusters empty. Those are dropped.
warnings.filterwarnings("ignore", "Number of distinct clusters", module="sklearn")


def cluster(rows: sparse.csr_array, most: int, seed: int) -> np.ndarray:
    """Each row's cluster by k-means, or -1 if it is empty. Rows have length 1.

    There are at most `most` clusters, and at most the square root of the number of rows.
    """
    from sklearn.cluster import KMeans  # slow, and serving does without it
    from threadpoolctl import threadpool_limits

    places = (part.astype(np.int32, copy=False) for part in (rows.indices, rows.indptr))
    rows = sparse.csr_array((rows.data, *places), rows.shape)  # scikit-learn takes no wider ones
    filled = np.flatnonzero(np.diff(rows.indptr))
    labels = np.full(rows.shape[0], -1, np.int32)
    if len(filled):
        sample = rows[np.random.default_rng(seed).permutation(filled)[:MOST_FITTED]]
        count = min(most, int(np.sqrt(len(filled))))
        with threadpool_limits(1, "openmp"):  # it rounds differently on each number of threads
            means = KMeans(count, max_iter=STEPS, random_state=seed).fit(sample)
            labels[filled] = np.unique(means.predict(rows)[filled], return_inverse=True)[1]
    return labels


def membership(labels: np.ndarray, clusters: int | None = None) -> sparse.csr_array:
    """Clusters × rows. A row labelled -1 is in none."""
    rows = np.flatnonzero(labels >= 0).astype(np.int32)
    cells = labels[rows].astype(np.int32), rows
    shape = labels.max(initial=-1) + 1 if clusters is None else clusters, len(labels)
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), shape=shape)
