"""The smoothed fusion penalty and its gradient (Xie et al., SDM 2016, Eq. 3.8 and 3.11).

Expertise is workers × skills here, the transpose of the paper's B.
"""

import threading
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.work import blocks, in_threads

SMALLEST_SHIFT = 8  # 256 workers: the best trade between long runs and a first-level cache
LARGEST_SHIFT = 16  # a neighbour's place in its tile takes 16 bits
EDGES_PER_RUN = 24  # a sparse graph gets wider tiles, until its runs are about this long
THREADED_EDGES = 50_000  # with fewer edges times panels, starting threads costs more than it saves
SAMPLED_EDGES = 8  # for each worker; twice as many saved no steps
STEEPNESS = 2.5  # how fast an edge's modelled curvature falls once the edge is clipped
CACHE_LINE = 64


@dataclass(frozen=True)
class TiledGraph:
    """Each edge (i, j), i < j, once: by the tile of workers that holds j, and then by i.

    A run is the edges from one worker into one tile.
    """

    shift: int  # a tile holds 2^shift workers
    tile_starts: np.ndarray  # into the runs
    run_workers: np.ndarray
    run_starts: np.ndarray  # into the edges
    neighbours: np.ndarray  # j, counted from the start of its tile
    weights: np.ndarray
    degrees: np.ndarray  # each worker's Σ g²
    sampled_neighbours: np.ndarray  # workers × SAMPLED_EDGES, drawn in proportion to g²
    sampled_weights: np.ndarray

    @property
    def workers(self) -> int:
        return len(self.degrees)

    @property
    def edges(self) -> int:
        return len(self.weights)


def prepare(graph: sparse.sparray) -> TiledGraph:
    """Lay out a graph for `fuse`. Only the entries above the diagonal are read."""
    from whoknows.solver.kernels import count_edges, place_edges, sample_edges

    graph = sparse.csr_array(graph)
    if not graph.has_canonical_format:
        graph = graph.copy()
        graph.sum_duplicates()
    entries = graph.indptr, graph.indices, graph.data.astype(np.float32, copy=False)
    workers = graph.shape[0]
    tile = EDGES_PER_RUN * (workers**2 + 1) / (graph.nnz + 1)
    shift = int(np.clip(np.ceil(np.log2(tile)), SMALLEST_SHIFT, LARGEST_SHIFT))

    counts, degrees = np.zeros((2, (workers >> shift) + 2), np.int64), np.zeros(workers)
    count_edges(*entries, shift, counts[0, 1:], counts[1, 1:], degrees)
    edges, runs = counts.cumsum(axis=1)
    layout = (
        np.empty(runs[-1], np.uint32),
        np.full(runs[-1] + 1, edges[-1], np.uint64),
        np.empty(edges[-1], np.uint16),
        np.empty(edges[-1], np.float32),
    )
    shape, strides = (workers, SAMPLED_EDGES), degrees / SAMPLED_EDGES
    sample = np.zeros(shape, np.uint32), np.zeros(shape, np.float32)
    passes = (
        lambda: place_edges(*entries, shift, edges.copy(), runs.copy(), *layout),
        lambda: sample_edges(*entries, strides, strides / 2, np.zeros(workers, np.uint8), *sample),
    )
    in_threads(lambda run: run(), passes)
    return TiledGraph(shift, runs, *layout, degrees, *sample)


def fuse(
    graph: TiledGraph, expertise: np.ndarray, penalty: float, smoothing: float
) -> tuple[float, np.ndarray]:
    """The penalty f_μ and its gradient, in the precision of `expertise`."""
    if not penalty:
        return 0.0, np.zeros_like(expertise)
    return _fuse(graph, expertise, penalty**2 / smoothing, smoothing / penalty)


def laplacian_times(graph: TiledGraph, columns: np.ndarray) -> np.ndarray:
    """HHᵀ·columns at λ = 1, which is the gradient when nothing is clipped."""
    return _fuse(graph, columns, 1.0, np.inf)[1]


def curvature_shares(
    others: np.ndarray, weights: np.ndarray, own: np.ndarray, expertise: np.ndarray, limit: float
) -> np.ndarray:
    """For each row of `own` and each skill, the share of curvature left in its sampled edges.

    A clipped edge has none, but counting it as none makes steps overshoot, so it fades instead.
    """
    from whoknows.solver.kernels import add_curvature_shares

    total, number = np.zeros_like(own), own.dtype.type
    add_curvature_shares(others, weights, own, expertise, number(limit), number(STEEPNESS), total)
    return np.divide(total, weights.shape[1], out=total)


def _fuse(
    graph: TiledGraph, expertise: np.ndarray, stiffness: float, limit: float
) -> tuple[float, np.ndarray]:
    from whoknows.solver.kernels import fuse_panel
    from whoknows.solver.simd import WIDTH

    gradient, writing = np.zeros_like(expertise), threading.Lock()
    layout = graph.tile_starts, graph.run_workers, graph.run_starts, graph.neighbours, graph.weights

    def fuse_part(part: tuple[slice, int, int]) -> float:
        skills, first, last = part
        width = skills.stop - skills.start
        panel, pull = _aligned_zeros((2, graph.workers, WIDTH), expertise.dtype)
        squares = np.zeros((len(graph.tile_starts), WIDTH), expertise.dtype)
        panel[:, :width] = expertise[:, skills]
        fuse_panel(*layout, graph.shift, first, last, limit, panel, pull, squares)
        # f_μ = ⟨A*, BH⟩ − μ/2·‖A*‖², and ⟨A*, BH⟩ = ⟨A*Hᵀ, B⟩
        inner = np.einsum("ij,ij->i", pull, panel).sum(dtype=float)
        pull *= stiffness
        with writing:
            gradient[:, skills] += pull[:, :width]
        return stiffness * (inner - squares.sum(dtype=float) / 2)

    panels, tiles = blocks(expertise.shape[1], WIDTH), len(graph.tile_starts) - 1
    parts = [(skills, 0, tiles) for skills in panels]
    if graph.edges * len(panels) < THREADED_EDGES:
        return float(sum(map(fuse_part, parts))), gradient
    if len(panels) % 2:
        # Halve the odd panel by edges. Two addends give one sum in either order, and skills do
        # not interact, so the number of threads changes nothing.
        middle = int(np.abs(graph.run_starts[graph.tile_starts] - graph.edges / 2).argmin())
        parts[-1:] = (panels[-1], 0, middle), (panels[-1], middle, tiles)
    return float(sum(in_threads(fuse_part, parts))), gradient


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """A vector that straddles two cache lines costs two loads."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    offset = -memory.ctypes.data % CACHE_LINE
    return memory[offset : offset + size].view(dtype).reshape(shape)
