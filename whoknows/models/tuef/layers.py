"""TUEF's multi-layer graph: groups of tags, and for each a graph of the people who know them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse import csgraph

from whoknows.matrices import row_numbers
from whoknows.models.baselines.competition import Hits, PageRank
from whoknows.text.clusters import cluster, membership
from whoknows.text.tfidf import unit_rows

LEADING_TAGS = 10
MOST_GROUPS = 10
MOST_GROUPED_TAGS = 2000
MOST_MEMBERS = 300  # of a layer, as its shortest paths cost the cube of this
LEAST_COSINE = 0.5
WALK_STEPS = 10
CENTRALITIES = ("betweenness", "closeness", "pagerank", "eigenvector", "degree", "mean weight")
GRAPH_FEATURES = ("content visits", "network visits", "layers", *CENTRALITIES)
SUMMED = 3  # so many of them add up over a question's layers; the rest take their largest value
PER_SOURCE = 15  # people whom each way of finding them adds to a shortlist


def tag_groups(tagged: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Groups × tags, by k-means on how often each tag meets the leading ones.

    The number of groups has the best silhouette. A tag that meets none of them is in no group.
    """
    commonest = np.argsort(-tagged.sum(axis=0), kind="stable")[:MOST_GROUPED_TAGS]
    meetings = unit_rows(
        sparse.csr_array(tagged[:, commonest].T @ tagged[:, commonest[:LEADING_TAGS]])
    )
    choices = (cluster(meetings, count, seed) for count in range(2, MOST_GROUPS + 1))
    groups = np.full(tagged.shape[1], -1)
    groups[commonest] = max(choices, key=lambda labels: _silhouette(meetings, labels))
    return membership(groups)


@dataclass(frozen=True)
class Layer:
    """The people of one tag group, linked where they answer the same tags."""

    members: pl.Series
    centralities: np.ndarray  # members × CENTRALITIES
    visits: np.ndarray  # members × members: how often a walk from the row meets the column

    @classmethod
    def of(cls, knowledge: sparse.csr_array, people: pl.Series) -> Self:
        """`knowledge` is people × the group's tags."""
        members = leaders(knowledge.sum(axis=1), MOST_MEMBERS)
        vectors = unit_rows(knowledge[members])
        cosines = (vectors @ vectors.T).toarray().astype(np.float64)
        np.fill_diagonal(cosines, 0)
        cosines[cosines < LEAST_COSINE] = 0
        step = cosines / np.maximum(cosines.sum(axis=1, keepdims=True), LEAST_COSINE)
        visits = step
        for _ in range(WALK_STEPS - 1):
            visits = step + step @ visits
        centralities = _centralities(sparse.csr_array(cosines))
        return cls(people.gather(members), centralities, visits.astype(np.float32))

    def explore(self, people: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Walk from the seeds and from the most central members, who are numbered as `people`.

        Gives the people found, and members × GRAPH_FEATURES.
        """
        visits = self.visits[np.isin(people, seeds, kind="table")].sum(axis=0)
        central, network_visits = self._core
        found = np.append(central, leaders(visits, PER_SOURCE))
        features = visits, network_visits, np.ones_like(visits), self.centralities
        return people[found], np.column_stack(features)

    @cached_property
    def _core(self) -> tuple[np.ndarray, np.ndarray]:
        central = leaders(self.centralities[:, CENTRALITIES.index("betweenness")], PER_SOURCE)
        return central, self.visits[central].sum(axis=0)


def leaders(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest values above 0. Ties go to the first."""
    places = np.flatnonzero(values > 0)
    return places[np.argsort(-values[places], kind="stable")[:count]]


def betweenness(previous: np.ndarray) -> np.ndarray:
    """How many shortest paths pass through each node, from SciPy's matrix of predecessors.

    networkx would take seconds for each layer, and a fit builds about eighty of them.
    """
    through = np.zeros(len(previous))
    source, node = np.nonzero(previous >= 0)
    while len(node):
        node = previous[source, node]
        source, node = source[node != source], node[node != source]
        through += np.bincount(node, minlength=len(previous))
    return through


def _centralities(graph: sparse.csr_array) -> np.ndarray:
    size = graph.shape[0]
    lengths = graph.copy()
    lengths.data = np.maximum(1 - lengths.data, 1e-5)
    distances, previous = csgraph.dijkstra(lengths, return_predecessors=True)
    reached = previous >= 0
    degree = np.bincount(row_numbers(graph), minlength=size)
    columns = [
        betweenness(previous) / size**2,
        reached.sum(axis=1) / np.maximum(distances.sum(axis=1, where=reached), 1e-5),
        PageRank.of(graph) * size,
        Hits.of(graph) * size,  # on a symmetric graph, authority is the leading eigenvector
        degree / size,
        graph.sum(axis=1) / np.maximum(degree, 1),
    ]
    return np.column_stack(columns).astype(np.float32)


def _silhouette(rows: sparse.csr_array, labels: np.ndarray) -> float:
    from sklearn.metrics import silhouette_score

    grouped = np.flatnonzero(labels >= 0)
    if labels.max(initial=0) < 1:
        return -1
    return float(silhouette_score(rows[grouped].toarray(), labels[grouped]))
