"""The graph of workers with like profiles (Xie et al., SDM 2016, Section 3.1)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.settings.expertise import GraphSettings
from whoknows.text.tfidf import unit_rows
from whoknows.work import blocks

BLOCK = 32  # workers; pairs are weighed, and sampled, a block against a block
THRESHOLD_PAIRS = 300_000  # a sample of this size fixes the share of edges to about ±0.001
NEGLIGIBLE = 1e-6  # what float32 leaves of a zero


@dataclass(frozen=True)
class Graph:
    """The paper's G."""

    edges: sparse.csr_array  # workers × workers, each edge once, above the diagonal
    sampled: float  # the share of pairs that were weighed

    @property
    def note(self) -> str | None:
        """What to tell the user when the graph was thinned."""
        if self.sampled == 1:
            return None
        return (
            f"The graph of {self.edges.shape[0]:,} people is past graph.max_edges, so it holds "
            f"a random {self.sampled:.1%} of its edges ({self.edges.nnz:,})."
        )


def build_graph(profiles: sparse.csr_array, settings: GraphSettings, seed: int) -> Graph:
    """The strongest entries of UUᵀ, where U holds the profiles' leading singular vectors."""
    generator = np.random.default_rng(seed)
    vectors = _singular_vectors(profiles, settings, generator)
    threshold = _threshold(vectors, settings.edge_share, generator)
    workers = len(vectors)
    spans = blocks(workers, BLOCK)
    affordable = settings.max_edges / max(1, settings.edge_share * workers * (workers - 1) / 2)
    weighed = _gaps(len(spans), affordable, generator)
    gaps = np.flatnonzero(weighed)
    reach = (gaps[:, None] * BLOCK + np.arange(BLOCK)).ravel().astype(np.int32)

    def strong_edges(rows: slice) -> tuple[np.ndarray, ...]:
        columns = rows.start + reach[: reach.searchsorted(workers - rows.start)]
        weights = vectors[rows] @ vectors[columns].T
        strong = np.abs(weights) >= threshold
        strong[:, :BLOCK] &= columns[:BLOCK] > np.arange(rows.start, rows.stop)[:, None]
        kept = np.flatnonzero(strong)
        counts = np.count_nonzero(strong, axis=1)
        return weights.ravel()[kept], np.tile(columns, len(weights))[kept], counts

    weights, columns, counts = map(np.concatenate, zip(*map(strong_edges, spans), strict=True))
    starts = np.append(0, counts.cumsum()).astype(np.int32 if len(weights) < 2**31 else np.int64)
    edges = sparse.csr_array((weights, columns, starts), shape=(workers, workers))
    return Graph(edges, float(weighed.mean()))


def _singular_vectors(
    profiles: sparse.csr_array, settings: GraphSettings, generator: np.random.Generator
) -> np.ndarray:
    """U. With as many dimensions as workers, UUᵀ would be the identity, so it gets half."""
    from scipy.sparse.linalg import LinearOperator, svds  # slow, and serving does without it

    if settings.unit_rows:
        profiles = unit_rows(profiles)
    workers, features = profiles.shape
    rank = max(1, min(settings.dimensions, workers // 2, features))
    if not profiles.count_nonzero():
        return np.zeros((workers, rank), np.float32)
    if min(workers, features) <= 4 * rank:
        vectors, values, _ = np.linalg.svd(profiles.toarray(), full_matrices=False)
        vectors, values = vectors[:, :rank], values[:rank]
    else:
        start = generator.standard_normal(min(workers, features))
        cells = profiles.data.astype(float), profiles.indices, profiles.indptr
        profiles = sparse.csr_array(cells, shape=profiles.shape)
        # Given the matrix itself, svds would copy it to transpose it.
        times, back = profiles.dot, profiles.T.dot
        operator = LinearOperator(profiles.shape, times, back, times, float, back)
        vectors, values, _ = svds(operator, rank, tol=1e-2, v0=start)
    vectors = vectors[:, values > NEGLIGIBLE * values.max()]
    if settings.unit_rows:
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors = vectors / np.where(lengths > NEGLIGIBLE, lengths, np.inf)
    return np.ascontiguousarray(vectors, np.float32)


def _threshold(vectors: np.ndarray, share: float, generator: np.random.Generator) -> float:
    """The magnitude that `share` of all pairs reach."""
    workers = len(vectors)
    if workers * (workers - 1) // 2 <= THRESHOLD_PAIRS:
        sizes = np.abs(vectors @ vectors.T)[np.triu_indices(workers, 1)]
    else:
        first = generator.integers(workers, size=THRESHOLD_PAIRS)
        second = (first + generator.integers(1, workers, THRESHOLD_PAIRS)) % workers
        sizes = np.abs(np.einsum("ij,ij->i", vectors[first], vectors[second]))
    if not sizes.any():
        return np.inf
    # The margin keeps pairs that tie with the threshold together, however they were rounded.
    reached = np.quantile(sizes, 1 - share, method="higher") * (1 - NEGLIGIBLE)
    return float(max(reached, NEGLIGIBLE * sizes.max()))


def _gaps(count: int, share: float, generator: np.random.Generator) -> np.ndarray:
    """For each distance between two of `count` blocks, whether such blocks are weighed.

    Distances are drawn round a ring, so every worker meets equally many others.
    """
    distances = count // 2 + 1
    drawn = generator.permutation(distances)[: max(2, round(distances * min(share, 1)))]
    gaps = np.arange(count)
    return np.isin(np.minimum(gaps, count - gaps), drawn)
