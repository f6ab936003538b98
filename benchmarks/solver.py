"""The fusion gradient and `fused_regression`, against the paper's algorithm on SciPy."""

import os
import time
import tracemalloc
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import islice
from unittest import mock

import numpy as np
from numba import njit

from benchmarks import fused_problems
from benchmarks.fused_problems import PAPER_WORKERS, Fused
from benchmarks.harness import Row, best_seconds, table
from benchmarks.plain_solver import algorithm_1, fusion_gradient, incidence
from whoknows.history import History
from whoknows.measures.splits import split_thirds
from whoknows.models.iglms.rounds import fit_graph, graph_of
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings
from whoknows.solver.descent import accelerated_descent, gradient_step
from whoknows.solver.fusion import fuse, prepare
from whoknows.solver.least_squares import Problem, products
from whoknows.solver.objective import Objective
from whoknows.solver.regression import MAX_STEPS, fused_regression, solve
from whoknows.solver.simd import WIDTH, add, add_product, load, store
from whoknows.work import cores, in_threads, one_blas_thread

TOLERANCE = 1e-4
# For an edge and a skill: a product, a minimum, a maximum and four multiply-adds.
OPERATIONS = 11


def measure() -> list[Row]:
    history = fused_problems.real_history("physics-2018.7z")
    physics = fused_problems.community(history)
    return [
        *gradient_rows(fused_problems.questions(PAPER_WORKERS, 200, 0.25)),
        solver_row("many skills", fused_problems.questions(1500, 600, 0.25)),
        solver_row("few skills", fused_problems.questions(5000, 20, 0.25)),
        solver_row("a thin graph", fused_problems.questions(20_000, 100, 0.01)),
        solver_row("dense responses", fused_problems.planted(3000, 100, 0.25)),
        solver_row("physics", physics),
        *same_kernel_rows(history, physics),
    ]


def gradient_rows(case: Fused) -> list[Row]:
    expertise = fused_regression(*case).expertise.T.astype(np.float32, order="C")
    edges, graph = incidence(case.G, case.penalty, np.float32), prepare(case.G)

    def kernel_seconds() -> float:
        return best_seconds(lambda: fuse(graph, expertise, case.penalty, case.smoothing), 20)

    plain = best_seconds(lambda: fusion_gradient(edges, expertise, case.smoothing))
    ours = kernel_seconds()
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        alone = kernel_seconds()
    rate, peak = OPERATIONS * graph.edges * expertise.shape[1] / ours / 1e9, peak_rate() / 1e9
    return [
        Row(
            f"Fusion gradient against float32 SciPy ({case})",
            f"{plain / ours:.1f}× ({ours * 1e3:.1f} ms, {plain * 1e3:.0f} ms)",
            "20×",
            plain / ours >= 20,
        ),
        Row(
            "Fusion gradient, share of the multiply-add peak",
            f"{rate / peak:.0%} ({rate:.0f} of {peak:.0f} GFLOP/s)",
        ),
        Row(
            f"Fusion gradient, {cores()} cores against one",
            f"{alone / ours:.2f}× ({ours * 1e3:.1f} ms, {alone * 1e3:.1f} ms)",
        ),
    ]


def solver_row(name: str, case: Fused) -> Row:
    """Ours must prove that it is within the tolerance. The baseline is told when to stop."""
    least = fused_regression(*case, tolerance=TOLERANCE / 100).objective
    goal = least * (1 - TOLERANCE)
    tracemalloc.start()
    solution = fused_regression(*case)
    memory = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    ours = best_seconds(lambda: fused_regression(*case))
    steps = paper_steps(case, goal)
    next(algorithm_1(*case, np.float32))  # memory costs more the first time it is touched
    start = time.perf_counter()
    deque(islice(algorithm_1(*case, np.float32), steps), maxlen=0)
    plain = time.perf_counter() - start
    return Row(
        f"`fused_regression` against Algorithm 1 on SciPy, {name} ({case})",
        f"{plain / ours:.0f}× ({ours:.2f} s in {solution.steps} steps, {plain:.1f} s in {steps}), "
        f"{memory:.2f} GB beyond its inputs",
        "30×, under 1 GB",
        solution.converged and solution.objective <= goal and plain / ours >= 30 and memory < 1,
    )


def same_kernel_rows(history: History, case: Fused) -> list[Row]:
    """Both methods on our kernel and all cores, stopped by the same test."""
    settings = Settings()
    data = TrainingSet.of(split_thirds(history, settings).training(history), settings)
    graph = prepare(graph_of(data, settings).edges)
    shipped = replace(data.problem, ridge=settings.iglms.shrinkage * data.scale)
    penalty = fit_graph(data, graph, settings).penalty
    printed = Problem.of(*products(case.X, case.Y)), prepare(case.G), case.penalty, case.smoothing
    problems = {
        "μ = 1e-4": printed,
        "default settings": (shipped, graph, penalty, settings.iglms.smoothing),
    }
    rows = []
    for name, problem in problems.items():
        ours, theirs = (partial(solve, *problem, method=method) for method in ("fast", "paper"))
        quick, slow = best_seconds(ours), best_seconds(theirs)
        rows.append(
            Row(
                f"The solver against Algorithm 1 on the same kernel, physics, {name}",
                f"{slow / quick:.1f}× ({quick:.2f} s in {ours().steps} steps, "
                f"{slow:.2f} s in {theirs().steps})",
            )
        )
    return rows


def paper_steps(case: Fused, goal: float) -> int:
    """The gradients that Algorithm 1 needs to reach `goal`, counted on the fast kernel."""
    problem = Problem.of(*products(case.X, case.Y))
    objective = Objective(problem, prepare(case.G), case.penalty, case.smoothing, np.float32)
    with one_blas_thread():
        path = accelerated_descent(objective, objective.at(np.zeros_like(objective.cross)))
        for steps, point in enumerate(islice(path, MAX_STEPS), 2):
            if objective.at(gradient_step(objective, point)).value <= goal:
                return steps
    return MAX_STEPS


def peak_rate(rounds: int = 20_000_000) -> float:
    """Float32 operations a second on all cores, in multiply-adds that wait for nothing."""
    rows = [np.zeros((8, WIDTH), np.float32) for _ in range(cores())]
    seconds = best_seconds(lambda: in_threads(lambda own: _multiply_add(own, rounds), rows), 6)
    return cores() * rounds * 6 * 2 * WIDTH / seconds


@njit(nogil=True)
def _multiply_add(rows: np.ndarray, rounds: int) -> None:
    a, b, c, d = load(rows, 0), load(rows, 1), load(rows, 2), load(rows, 3)
    e, f, x = load(rows, 4), load(rows, 5), load(rows, 6)
    for _ in range(rounds):
        a, b, c = add_product(a, x, x), add_product(b, x, x), add_product(c, x, x)
        d, e, f = add_product(d, x, x), add_product(e, x, x), add_product(f, x, x)
    store(rows, 7, add(add(add(a, b), add(c, d)), add(e, f)))


if __name__ == "__main__":
    print(table(measure()))
