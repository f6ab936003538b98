from dataclasses import replace
from itertools import islice

import cvxpy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.plain_solver import algorithm_1, fusion_value, incidence
from tests.solver.signed_graphs import signed_graph
from whoknows import fused_regression
from whoknows.errors import WhoknowsError
from whoknows.solver import Problem, dense, prepare, solve


def small(jobs=40, skills=5, workers=12, density=0.4, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.dirichlet(np.full(skills, 0.5), jobs)
    Y = (generator.random((jobs, workers)) < 0.2).astype(float)
    return X, Y, signed_graph(workers, density, seed)


def objective(X, Y, G, penalty, smoothing, expertise):
    predicted = X @ expertise
    fusion = fusion_value(incidence(G, penalty), expertise.T, smoothing)
    return np.vdot(predicted, predicted / 2 - Y) + fusion


def cvxpy_least(X, Y, G, penalty, smoothing, ridge=0.0):
    """Eq. 3.9, or with no smoothing Eq. 3.4, written edge by edge from Eq. 3.5."""
    expertise = cvxpy.Variable((X.shape[1], Y.shape[1]))
    total = cvxpy.sum_squares(Y - X @ expertise) / 2 + ridge / 2 * cvxpy.sum_squares(expertise)
    i, j, g = sparse.find(sparse.triu(G))
    if len(g):
        apart = expertise[:, i] - expertise[:, j] @ np.diag(np.sign(g))
        apart = penalty * apart @ np.diag(np.abs(g))
        cost = smoothing / 2 * cvxpy.huber(apart / smoothing) if smoothing else cvxpy.abs(apart)
        total += cvxpy.sum(cost)
    return cvxpy.Problem(cvxpy.Minimize(total)).solve("CLARABEL") - (Y**2).sum() / 2


def check_against_cvxpy(X, Y, G, penalty=0.01, smoothing=1e-4, **options):
    solution = fused_regression(X, Y, G, penalty, smoothing, **options)
    least = cvxpy_least(X, Y, G, penalty, smoothing)
    reached = objective(X, Y, G, penalty, smoothing, solution.expertise)
    slack = 1e-6 * (Y**2).sum() + 1e-8
    assert solution.converged
    assert solution.objective == pytest.approx(reached, rel=1e-5)
    assert -slack <= reached - least <= solution.gap + slack
    assert solution.gap <= 1e-4 * abs(solution.objective)


@given(
    jobs=st.integers(1, 40),
    skills=st.integers(1, 7),
    workers=st.integers(1, 12),
    density=st.sampled_from([0, 0.1, 0.5, 1]),
    penalty=st.sampled_from([0, 1e-4, 0.01, 0.3]),
    smoothing=st.sampled_from([1e-4, 1e-2, 1]),
    seed=st.integers(0, 1000),
)
def test_matches_cvxpy(jobs, skills, workers, density, penalty, smoothing, seed):
    check_against_cvxpy(*small(jobs, skills, workers, density, seed), penalty, smoothing)


@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize(
    "shape",
    [{}, {"density": 0}, {"density": 0.05}, {"skills": 1}, {"skills": 33}, {"jobs": 3}],
    ids=str,
)
def test_both_methods_match_cvxpy_on_odd_shapes(shape, method):
    check_against_cvxpy(*small(**shape), method=method, max_steps=20_000)


def test_repeated_and_empty_skills():
    X, Y, G = small(density=0.1)
    check_against_cvxpy(np.column_stack([X, X[:, :2], np.zeros(len(X))]), Y, G)


def test_little_smoothing_reaches_the_fused_lasso():
    X, Y, G = small()
    solution = fused_regression(X, Y, G, 0.1, 1e-7)
    assert solution.converged
    assert solution.objective == pytest.approx(cvxpy_least(X, Y, G, 0.1, 0), rel=1e-4)


@pytest.mark.parametrize("penalty", [10, 1e4])
def test_a_huge_penalty_gives_each_group_one_expertise(penalty):
    X, Y, _ = small(workers=30)
    signs, groups = np.resize([1, -1], 30), np.arange(30) // 10
    together = np.outer(signs, signs) * (groups[:, None] == groups)
    solution = fused_regression(X, Y, abs(signed_graph(30, 0.8)) * together, penalty)
    pooled = np.linalg.lstsq(X, Y @ together / 10)[0]
    assert solution.converged
    assert np.linalg.norm(X @ (solution.expertise - pooled)) < 0.011 * np.linalg.norm(X @ pooled)


def test_without_edges_it_is_the_shortest_least_squares_fit():
    X, Y, G = small(jobs=4, skills=9, density=0)
    np.testing.assert_allclose(
        fused_regression(X, Y, G).expertise, np.linalg.pinv(X) @ Y, atol=1e-2
    )


def test_skills_on_very_different_scales_all_count():
    X, Y, G = small(skills=7)
    scales = np.logspace(-8, 8, 7)[[3, 0, 6, 1, 5, 2, 4]]
    alone = fused_regression(X * scales, Y, G, penalty=0).expertise
    np.testing.assert_allclose(alone * scales[:, None], np.linalg.lstsq(X, Y)[0], atol=1e-2)
    check_against_cvxpy(X * scales**0.4, Y, G)


@pytest.mark.parametrize("scale", [1e-12, 1e14])
def test_units_do_not_matter(scale):
    X, Y, G = small()
    expected = fused_regression(X, Y, G).objective
    for solution, factor in (
        (fused_regression(X, Y * scale, G, 0.01 * scale, 1e-4 * scale**2), scale**2),
        (fused_regression(X * scale, Y, G, 0.01 * scale), 1),
        (fused_regression(X, Y, G * scale, 0.01 / scale), 1),
    ):
        assert solution.converged
        assert solution.objective / factor == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["fast", "paper"])
@pytest.mark.parametrize("smoothing", [1e-30, 1e-12, 1e30])
@pytest.mark.parametrize("penalty", [1e-30, 1, 1e30])
def test_extreme_settings_never_diverge(penalty, smoothing, method):
    X, Y, G = small()
    solution = fused_regression(X, Y, G, penalty, smoothing, max_steps=60, method=method)
    assert objective(X, Y, G, penalty, smoothing, solution.expertise) <= 0
    assert solution.converged == (solution.gap <= 1e-4 * abs(solution.objective))


@pytest.mark.parametrize("steps", [20, 40, 400])
def test_nearly_equal_skills_do_not_run_away_in_float32(steps):
    X, Y, G = small(skills=12, workers=28)
    problem = 1 + 1e-4 * X, Y, abs(G), 0.01, 0.1
    solution = fused_regression(*problem, max_steps=steps)
    assert solution.objective < 0
    assert solution.objective == pytest.approx(objective(*problem, solution.expertise), rel=1e-3)


def test_a_fine_tolerance_is_met_and_an_impossible_one_is_given_up():
    X, Y, G = small()
    fine, impossible = (fused_regression(X, Y, G, tolerance=value) for value in (1e-12, 0))
    assert fine.converged
    assert fine.objective == pytest.approx(impossible.objective, rel=1e-12)
    assert not impossible.converged
    assert impossible.steps < 500


def test_stopping_early_is_reported(caplog):
    solution = fused_regression(*small(), 0.1, max_steps=2)
    assert (solution.converged, solution.steps) == (False, 2)
    assert "max_steps" in caplog.text


def test_the_papers_method_takes_the_papers_steps():
    X, Y, G = small()
    expected = next(islice(algorithm_1(X, Y, G, 0.01, 1e-4), 7, None))
    solution = fused_regression(X, Y, G, max_steps=7, method="paper")
    np.testing.assert_allclose(solution.expertise, expected.T, atol=1e-6)


def test_a_good_start_saves_the_steps_and_a_bad_one_costs_none():
    X, Y, G = small()
    cold = fused_regression(X, Y, G)
    assert fused_regression(X, Y, G, start=cold.expertise).steps == 0
    assert fused_regression(X, Y, G, start=cold.expertise * 1e25).steps == cold.steps


def test_ridge_matches_cvxpy():
    X, Y, G = small(jobs=4)
    problem = replace(Problem.of(X.T @ X, X.T @ Y), ridge=0.5)
    least = cvxpy_least(X, Y, G, 0.01, 1e-4, ridge=0.5)
    assert solve(problem, prepare(G), 0.01).objective == pytest.approx(least, rel=1e-4)


def test_any_kind_of_matrix_will_do():
    X, Y, G = small()
    expected = fused_regression(X, Y, G).objective
    for forms in (
        (sparse.csc_matrix(X), sparse.coo_array(Y), G.tolil()),
        (X.tolist(), Y.astype(bool), G.toarray()),
        (np.asfortranarray(X, np.float32), sparse.csr_array(Y.astype(np.int8)), G.tocoo()),
    ):
        assert fused_regression(*forms).objective == pytest.approx(expected, rel=1e-5)


def test_the_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(dense, "BLOCK_NUMBERS", 8000)
    problem, results = small(jobs=1000, skills=70, workers=400), []
    for threads in (1, 3):
        monkeypatch.setattr("whoknows.work.cores", lambda threads=threads: threads)
        results.append(fused_regression(*problem))
    np.testing.assert_array_equal(results[0].expertise, results[1].expertise)


@pytest.mark.parametrize(
    ("activity", "signed", "penalty", "steps"),
    [(0.005, True, 0.01, 35), (0.2, True, 0.01, 44), (0.005, False, 1, 45)],
    ids=["a few busy workers", "half the edges clipped", "everyone moves together"],
)
def test_hard_kinds_of_problem_take_few_steps(activity, signed, penalty, steps):
    X, _, G = small(1000, skills=70, workers=400)
    chances = np.where(np.arange(400) < 10, 0.2, activity)
    Y = np.random.default_rng(1).random((1000, 400)) < chances
    assert fused_regression(X, Y, G if signed else abs(G), penalty, max_steps=steps).converged


def spoiled(matrix, value):
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix.copy()
    matrix[0, 1] = value
    return matrix


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("X", lambda X: X[1:], "one row per job"),
        ("X", lambda X: X[:, 0], "two-dimensional"),
        ("X", lambda X: X[:, :0], "at least one"),
        ("X", lambda X: [[1], [1, 2]], "equal length"),
        ("X", lambda X: X.astype(complex), "real numbers"),
        ("X", lambda X: sparse.csr_array((len(X), 20_000)), "Reduce them"),
        ("X", lambda X: spoiled(X, np.nan), "X holds NaN"),
        ("Y", lambda Y: spoiled(Y, np.inf), "Y holds NaN"),
        ("G", lambda G: spoiled(G, np.nan), "G holds NaN"),
        ("G", lambda G: G[1:, 1:], "a row and a column"),
        ("G", lambda G: G + sparse.eye_array(12), "diagonal"),
        ("G", sparse.triu, "not symmetric"),
        ("G", lambda G: spoiled(G, G[0, 1] + 0.01), "not symmetric"),
        ("penalty", lambda _: -1, "penalty is -1"),
        ("penalty", lambda _: np.nan, "penalty is nan"),
        ("smoothing", lambda _: 0, "smoothing is 0"),
        ("tolerance", lambda _: "tight", "tolerance is 'tight'"),
        ("max_steps", lambda _: 0, "whole number"),
        ("method", lambda _: "papers", "Did you mean paper"),
        ("start", lambda _: np.zeros((12, 5)), "skills × workers"),
    ],
)
def test_bad_arguments_are_named(name, spoil, message):
    given = dict(zip("XYG", small(), strict=True))
    with pytest.raises(WhoknowsError, match=message):
        fused_regression(**given | {name: spoil(given.get(name))})
