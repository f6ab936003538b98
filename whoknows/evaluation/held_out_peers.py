"""The measure that Liu, Croft and Koll end on: an answerer's peers count as relevant too."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import pairwise_distances_argmin

from whoknows.models.retrieval.holdout import Holdout
from whoknows.models.retrieval.profiles import Profiles
from whoknows.text.clusters import membership
from whoknows.text.tfidf import tfidf, unit_rows

PEERS = 10  # in a cluster, on average
MOST_CLUSTERS = 500
MOST_LINKED = 2000  # linkage takes memory in the square of the people


def with_peers(holdout: Holdout) -> sparse.csr_array:
    """Questions × people: the answerers, and all who share a cluster with one of them."""
    counts = Profiles.of(holdout.past, "all-q").counts()
    members = membership(_clusters(counts, holdout.past.idf))
    return holdout.answerers + holdout.answerers @ members.T @ members


def chance(relevant: sparse.csr_array) -> np.ndarray:
    """Per question, the reciprocal rank to expect of a random order of the people."""
    people, right = relevant.shape[1], np.diff(relevant.indptr)
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, people + 1)))
    return right / (people - right + 1) * (harmonic[people] - harmonic[right - 1])


def _clusters(counts: sparse.csr_array, idf: np.ndarray) -> np.ndarray:
    """Ward's clusters of the longest profiles; others join the nearest, and empty ones none."""
    vectors, lengths = tfidf(counts, idf), counts.sum(axis=1)
    filled = np.count_nonzero(lengths)
    if filled < 2:
        return np.full(len(lengths), -1)
    linked = np.argsort(-lengths, kind="stable")[: min(filled, MOST_LINKED)]
    cosines = squareform((vectors[linked] @ vectors[linked].T).toarray(), checks=False)
    tree = hierarchy.ward(np.sqrt(np.maximum(2 - 2 * cosines, 0)))
    count = min(MOST_CLUSTERS, max(filled // PEERS, int(np.sqrt(filled))))
    branches = hierarchy.fcluster(tree, count, "maxclust") - 1
    centres = unit_rows(membership(branches) @ vectors[linked])
    labels = np.where(lengths > 0, pairwise_distances_argmin(vectors, centres, metric="cosine"), -1)
    labels[linked] = branches
    return labels
