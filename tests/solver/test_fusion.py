import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.plain_solver import fusion_gradient, fusion_value, incidence
from tests.solver.signed_graphs import signed_graph
from whoknows.solver.fusion import curvature_shares, fuse, laplacian_times, prepare


@given(
    workers=st.integers(1, 600),
    skills=st.integers(1, 70),
    density=st.sampled_from([0, 0.002, 0.05, 0.3]),
    smoothing=st.sampled_from([1e-8, 1e-3, 10]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
@example(workers=512, skills=65, density=0.3, smoothing=1e-3, dtype=np.float32)
@example(workers=513, skills=1, density=1, smoothing=1e-3, dtype=np.float64)
@example(workers=70_000, skills=3, density=1e-5, smoothing=1e-3, dtype=np.float64)
def test_kernel_matches_the_plain_formulas(workers, skills, density, smoothing, dtype):
    graph = signed_graph(workers, density, seed=skills)
    expertise = np.random.default_rng(workers).normal(size=(workers, skills)).astype(dtype)
    edges, exact = incidence(graph, 0.01), expertise.astype(float)
    expected = fusion_gradient(edges, exact, smoothing)

    value, gradient = fuse(prepare(graph), expertise, 0.01, smoothing)

    error = 1e-4 if dtype is np.float32 else 1e-10
    assert gradient.dtype == dtype
    assert np.linalg.norm(gradient - expected) <= 10 * error * np.linalg.norm(expected)
    assert value == pytest.approx(fusion_value(edges, exact, smoothing), rel=error)


def test_a_negative_edge_pulls_workers_towards_opposites():
    graph = prepare(sparse.csr_array([[0, -0.5], [-0.5, 0]]))
    value, gradient = fuse(graph, np.array([[1.0, 1.0], [1.0, -1.0]]), 2, 1e-9)
    assert value == pytest.approx(2 * 0.5 * 2)
    np.testing.assert_allclose(gradient, [[1, 0], [1, 0]])


def test_every_way_to_write_a_graph_gives_one_gradient():
    graph = signed_graph(40)
    backwards = np.concatenate(
        [np.arange(*graph.indptr[row : row + 2])[::-1].repeat(2) for row in range(40)]
    )
    halves = sparse.csr_array(
        (graph.data[backwards] / 2, graph.indices[backwards], graph.indptr * 2)
    )
    expertise = np.random.default_rng(0).normal(size=(40, 3))
    expected = fuse(prepare(graph), expertise, 0.1, 0.01)[1]
    for form in (sparse.triu(graph), graph.tocsc(), sparse.coo_matrix(graph), halves):
        np.testing.assert_array_equal(fuse(prepare(form), expertise, 0.1, 0.01)[1], expected)
    assert halves.nnz == 2 * graph.nnz


def test_laplacian_and_degrees_are_those_of_the_squared_weights():
    graph = signed_graph(30)
    edges = incidence(graph, 1)
    laplacian, tiled = (edges.T @ edges).toarray(), prepare(graph)
    np.testing.assert_allclose(laplacian_times(tiled, np.eye(30)), laplacian, atol=1e-12)
    np.testing.assert_allclose(tiled.degrees, laplacian.diagonal())


def test_firmness_falls_only_where_a_worker_is_clipped():
    expertise = np.zeros((50, 2))
    expertise[7, 1] = 100
    graph = prepare(signed_graph(50))
    shares = curvature_shares(
        graph.sampled_neighbours, graph.sampled_weights, expertise, expertise, 0.01
    )
    assert (shares[:, 0] == 1).all()
    assert 0 < shares[7, 1] < 0.01
