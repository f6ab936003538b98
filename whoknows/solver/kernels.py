"""The compiled loops behind `fusion`. Importing this module imports numba."""

import numpy as np
from numba import njit

from whoknows.solver.simd import add, add_product, clip, load, multiply, spread, store


@njit(nogil=True, cache=True)
def count_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    shift: int,
    edges: np.ndarray,
    runs: np.ndarray,
    degrees: np.ndarray,
) -> None:
    """Above the diagonal: edges and runs by tile of 2^shift columns, and Σ g² by worker."""
    for row in range(len(degrees)):
        previous, degree = -1, 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if indices[entry] > row:
                column = np.uint32(indices[entry])
                tile = int(column >> shift)
                edges[tile] += 1
                runs[tile] += tile != previous
                previous = tile
                square = np.float64(data[entry]) * data[entry]
                degree += square
                degrees[column] += square
        degrees[row] += degree


@njit(nogil=True, cache=True)
def place_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    shift: int,
    next_edge: np.ndarray,
    next_run: np.ndarray,
    run_workers: np.ndarray,
    run_starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Sort by tile the edges that `count_edges` counted."""
    for row in range(len(indptr) - 1):
        previous = -1
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if indices[entry] > row:
                column = np.uint32(indices[entry])
                tile = int(column >> shift)
                edge = next_edge[tile]
                if tile != previous:
                    run_workers[next_run[tile]] = row
                    run_starts[next_run[tile]] = edge
                    next_run[tile] += 1
                    previous = tile
                next_edge[tile] = edge + 1
                neighbours[edge] = column - (tile << shift)
                weights[edge] = data[entry]


@njit(nogil=True, cache=True)
def sample_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    strides: np.ndarray,
    due: np.ndarray,
    taken: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Take an edge of a worker's once their Σ g² has grown by `due`, then at every stride."""
    for row in range(len(due)):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if indices[entry] > row:
                ends = np.uint32(row), np.uint32(indices[entry])
                for side in range(2):
                    worker = ends[side]
                    due[worker] -= np.float64(data[entry]) * data[entry]
                    while due[worker] < 0 and taken[worker] < weights.shape[1]:
                        neighbours[worker, taken[worker]] = ends[1 - side]
                        weights[worker, taken[worker]] = data[entry]
                        taken[worker] += 1
                        due[worker] += strides[worker]


@njit(nogil=True, cache=True, error_model="numpy")
def add_curvature_shares(
    neighbours: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    expertise: np.ndarray,
    limit: np.floating,
    steepness: np.floating,
    shares: np.ndarray,
) -> None:
    """Add 1 for each sampled edge that is not clipped, and less the further one is past `limit`."""
    for worker in range(len(own)):
        for sample in range(weights.shape[1]):
            other, weight = neighbours[worker, sample], weights[worker, sample]
            for skill in range(own.shape[1]):
                difference = abs(weight) * own[worker, skill] - weight * expertise[other, skill]
                softened = limit + steepness * (abs(difference) - limit)
                shares[worker, skill] += limit / (softened if softened > limit else limit)


@njit(nogil=True, cache=True)
def fuse_panel(
    tile_starts: np.ndarray,
    run_workers: np.ndarray,
    run_starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    shift: int,
    first_tile: int,
    last_tile: int,
    limit: float,
    expertise: np.ndarray,
    pull: np.ndarray,
    squares: np.ndarray,
) -> None:
    """For each edge, with c = clip(|g|·β_i − g·β_j, ±limit): pull_i += |g|·c, pull_j −= g·c.

    `expertise` and `pull` are workers × WIDTH, and `squares` takes each tile's Σ c². Worker i
    stays in registers for a run, and the workers j stay in the nearest cache for a tile.
    """
    zero, low, high = spread(0, pull), spread(-limit, pull), spread(limit, pull)
    for tile in range(first_tile, last_tile):
        tile_expertise, tile_pull = expertise[tile << shift :], pull[tile << shift :]
        tile_squares = zero
        for run in range(tile_starts[tile], tile_starts[tile + 1]):
            worker = run_workers[run]
            own, own_pull, run_squares = load(expertise, worker), zero, zero
            for edge in range(run_starts[run], run_starts[run + 1]):
                other = neighbours[edge]
                # Working with −c spares one negation an edge.
                weight, size = spread(weights[edge], pull), spread(-abs(weights[edge]), pull)
                difference = add_product(multiply(size, own), weight, load(tile_expertise, other))
                clipped = clip(difference, low, high)
                own_pull = add_product(own_pull, size, clipped)
                store(tile_pull, other, add_product(load(tile_pull, other), weight, clipped))
                run_squares = add_product(run_squares, clipped, clipped)
            store(pull, worker, add(load(pull, worker), own_pull))
            tile_squares = add(tile_squares, run_squares)
        store(squares, tile, tile_squares)
