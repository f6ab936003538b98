"""The smoothed fusion penalty and its gradient (Xie et al., SDM 2016, Eq. 3.8 and 3.11)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.work import blocks, in_threads

SMALLEST_SHIFT = 7  # 128 workers, whose expertise and gradient fill a 32 KB first-level cache
LARGEST_SHIFT = 16  # a neighbour's place in its tile takes 16 bits
EDGES_PER_RUN = 24  # a sparse graph gets wider tiles, until its runs are about this long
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

    @property
    def workers(self) -> int:
        return len(self.degrees)

    @property
    def edges(self) -> int:
        return len(self.weights)


def prepare(graph: sparse.sparray) -> TiledGraph:
    """Lay out a graph for `fuse`. Only the entries above the diagonal are read."""
    from whoknows.models.kernels import count_edges, place_edges

    graph = sparse.csr_array(graph)
    if not graph.has_canonical_format:
        graph = graph.copy()
        graph.sum_duplicates()
    workers = graph.shape[0]
    tile = EDGES_PER_RUN * (workers**2 + 1) / (graph.nnz + 1)
    shift = int(np.clip(np.ceil(np.log2(tile)), SMALLEST_SHIFT, LARGEST_SHIFT))
    edges, runs = np.zeros((2, (workers >> shift) + 2), np.int64)
    count_edges(graph.indptr, graph.indices, shift, edges[1:], runs[1:])
    edges, runs = edges.cumsum(), runs.cumsum()
    arrays = (
        np.empty(runs[-1], np.uint32),
        np.full(runs[-1] + 1, edges[-1], np.uint64),
        np.empty(edges[-1], np.uint16),
        np.empty(edges[-1], np.float32),
        np.zeros(workers),
    )
    place_edges(graph.indptr, graph.indices, graph.data, shift, edges, runs.copy(), *arrays)
    return TiledGraph(shift, runs, *arrays)


def fuse(
    graph: TiledGraph, expertise: np.ndarray, penalty: float, smoothing: float
) -> tuple[float, np.ndarray]:
    """The penalty f_μ and its gradient, for workers × skills in float32 or float64.

    Skills do not interact, so threads take panels of them, and their number changes no sum.
    """
    from whoknows.models.kernels import fuse_panel
    from whoknows.models.lanes import WIDTH

    gradient = np.zeros_like(expertise)
    if not penalty or not graph.edges:
        return 0.0, gradient
    stiffness, limit = penalty**2 / smoothing, smoothing / penalty
    layout = graph.tile_starts, graph.run_workers, graph.run_starts, graph.neighbours

    def fuse_skills(skills: slice) -> float:
        width = skills.stop - skills.start
        panel, pull = _aligned_zeros((2, graph.workers, WIDTH), expertise.dtype)
        squares = np.zeros((len(graph.tile_starts), WIDTH), expertise.dtype)
        panel[:, :width] = expertise[:, skills]
        fuse_panel(*layout, graph.weights, graph.shift, limit, panel, pull, squares)
        np.multiply(pull[:, :width], stiffness, out=gradient[:, skills])
        # f_μ = ⟨A*, BH⟩ − μ/2·‖A*‖², and ⟨A*, BH⟩ = ⟨A*Hᵀ, B⟩
        inner = np.einsum("ij,ij->i", pull, panel).sum(dtype=float)
        return stiffness * (inner - squares.sum(dtype=float) / 2)

    return float(sum(in_threads(fuse_skills, blocks(expertise.shape[1], WIDTH)))), gradient


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """A vector that straddles two cache lines costs two loads."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    offset = -memory.ctypes.data % CACHE_LINE
    return memory[offset : offset + size].view(dtype).reshape(shape)
