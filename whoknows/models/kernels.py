"""The compiled loops behind `fusion`. Importing this module imports numba."""

import numpy as np
from numba import njit

from whoknows.models.lanes import add, add_product, clip, load, multiply, spread, store


@njit(nogil=True, cache=True)
def count_edges(
    indptr: np.ndarray, indices: np.ndarray, shift: int, edges: np.ndarray, runs: np.ndarray
) -> None:
    """Count the edges above the diagonal, and their runs, in each tile of 2^shift columns."""
    for row in range(len(indptr) - 1):
        previous = -1
        for entry in range(indptr[row], indptr[row + 1]):
            if indices[entry] > row:
                tile = indices[entry] >> shift
                edges[tile] += 1
                runs[tile] += tile != previous
                previous = tile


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
    degrees: np.ndarray,
) -> None:
    """Sort the edges that `count_edges` counted by tile, and add up each worker's Σ g²."""
    for row in range(len(indptr) - 1):
        previous = -1
        degree = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            if column > row:
                tile = column >> shift
                edge = next_edge[tile]
                if tile != previous:
                    run_workers[next_run[tile]] = row
                    run_starts[next_run[tile]] = edge
                    next_run[tile] += 1
                    previous = tile
                next_edge[tile] = edge + 1
                neighbours[edge] = column - (tile << shift)
                weights[edge] = data[entry]
                square = np.float64(data[entry]) * data[entry]
                degree += square
                degrees[column] += square
        degrees[row] += degree


@njit(nogil=True, cache=True)
def fuse_panel(
    tile_starts: np.ndarray,
    run_workers: np.ndarray,
    run_starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    shift: int,
    limit: float,
    expertise: np.ndarray,
    pull: np.ndarray,
    squares: np.ndarray,
) -> None:
    """For each edge, with c = clip(|g|·β_i − g·β_j, ±limit): pull_i += |g|·c, pull_j −= g·c.

    `expertise` and `pull` are workers × WIDTH, and `squares` takes each tile's Σ c².
    """
    zero, low, high = spread(0, pull), spread(-limit, pull), spread(limit, pull)
    for tile in range(len(tile_starts) - 1):
        first = tile << shift
        tile_squares = zero
        for run in range(tile_starts[tile], tile_starts[tile + 1]):
            worker = run_workers[run]
            own, own_pull, run_squares = load(expertise, worker), zero, zero
            for edge in range(run_starts[run], run_starts[run + 1]):
                other = first + neighbours[edge]
                size, opposite = spread(abs(weights[edge]), pull), spread(-weights[edge], pull)
                difference = add_product(multiply(size, own), opposite, load(expertise, other))
                clipped = clip(difference, low, high)
                own_pull = add_product(own_pull, size, clipped)
                store(pull, other, add_product(load(pull, other), opposite, clipped))
                run_squares = add_product(run_squares, clipped, clipped)
            store(pull, worker, add(load(pull, worker), own_pull))
            tile_squares = add(tile_squares, run_squares)
        store(squares, tile, tile_squares)
