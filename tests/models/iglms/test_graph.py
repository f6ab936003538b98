import numpy as np
import pytest
from scipy import sparse

from whoknows.models.iglms.graph import build_graph
from whoknows.settings.expertise import GraphSettings


def profiles_of(workers):
    generator = np.random.default_rng(0)
    mixed = generator.gamma(0.3, size=(workers, 4)) @ generator.gamma(0.3, size=(4, 50))
    return mixed + generator.random(mixed.shape) / 100


def graph_of(profiles, **settings):
    return build_graph(sparse.csr_array(profiles), GraphSettings(dimensions=4, **settings), 0)


@pytest.mark.parametrize("unit_rows", [True, False])
def test_edges_are_the_strongest_quarter_of_the_dense_product(unit_rows):
    def scaled(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True) if unit_rows else rows

    profiles = profiles_of(100)
    places = scaled(np.linalg.svd(scaled(profiles))[0][:, :4])
    dense = np.triu(places @ places.T, 1)
    dense[np.abs(dense) < np.sort(np.abs(dense).ravel())[-(4950 // 4 + 1)]] = 0
    graph = graph_of(profiles, unit_rows=unit_rows)
    assert graph.edges.toarray() == pytest.approx(dense, abs=1e-4)
    assert graph.note is None


def test_past_the_budget_edges_are_an_even_sample_and_the_graph_says_so():
    profiles = profiles_of(1500)
    whole, thin = graph_of(profiles), graph_of(profiles, max_edges=60_000)
    assert whole.edges.nnz == pytest.approx(1500 * 1499 / 8, rel=0.02)
    assert thin.edges.nnz == pytest.approx(60_000, rel=0.2)
    assert thin.edges.data == pytest.approx(whole.edges[thin.edges.nonzero()], abs=1e-5)
    assert len(np.unique(thin.edges.nonzero())) == 1500
    assert "graph.max_edges" in thin.note


@pytest.mark.parametrize("profiles", [np.zeros((30, 20)), np.ones((1, 20))])
def test_nothing_to_compare_gives_no_edges(profiles):
    assert graph_of(profiles).edges.nnz == 0
