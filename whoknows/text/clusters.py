"""Groups of texts that use the same words."""

import numpy as np
from scipy import sparse

from whoknows.text.tfidf import unit_rows
from whoknows.work import blocks

STEPS = 8
MOST_FITTED = 20_000  # more rows are only assigned to the centres that a sample gives


def cluster(rows: sparse.csr_array, most: int, seed: int) -> np.ndarray:
    """Each row's cluster by spherical k-means, or -1 if it is empty. Rows have length 1.

    There are at most `most` clusters, and at most the square root of the number of rows.
    """
    filled = np.flatnonzero(np.diff(rows.indptr))
    labels = np.full(rows.shape[0], -1, np.int32)
    if len(filled):
        generator = np.random.default_rng(seed)
        sample = rows[generator.permutation(filled)[:MOST_FITTED]]
        count = min(most, int(np.sqrt(len(filled))))
        centres = _spread_out(sample, count, generator)
        for _ in range(STEPS):
            centres = centres_of(sample, nearest(sample, centres))
        labels[filled] = np.unique(nearest(rows, centres)[filled], return_inverse=True)[1]
    return labels


def centres_of(rows: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    return unit_rows(membership(labels) @ rows).toarray()


def membership(labels: np.ndarray) -> sparse.csr_array:
    """Clusters × rows. A row labelled -1 is in none."""
    clusters = labels.max(initial=-1) + 1
    rows = np.flatnonzero(labels >= 0).astype(np.int32)
    cells = labels[rows].astype(np.int32), rows
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), shape=(clusters, len(labels)))


def nearest(rows: sparse.csr_array, centres: np.ndarray) -> np.ndarray:
    columns = np.ascontiguousarray(centres.T)
    labels = [(rows[some] @ columns).argmax(axis=1) for some in blocks(rows.shape[0], MOST_FITTED)]
    return np.concatenate(labels)


def _spread_out(rows: sparse.csr_array, count: int, generator: np.random.Generator) -> np.ndarray:
    """The first centres, as in k-means++: rows far from those chosen are likelier to be next."""
    centres, distances = [], np.ones(rows.shape[0])
    for _ in range(count):
        chosen = generator.choice(len(distances), p=distances / distances.sum())
        centres.append(rows[[chosen]].toarray()[0])
        distances = np.clip(1 - rows @ centres[-1], 1e-9, distances)
    return np.array(centres)
