from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from whoknows.asof.index import Index, Segment
from whoknows.compiled import interpreted

KEYS = 6


@pytest.mark.parametrize("mode", [nullcontext, interpreted])
@given(seed=st.integers(0, 1000))
def test_an_index_holds_the_rows_before_the_moment_wherever_it_is_split(mode, seed):
    generator = np.random.default_rng(seed)
    table = generator.integers(1, 9, (40, KEYS)) * (generator.random((40, KEYS)) < 0.4)
    table[:, 2] = 0
    split, matrix = generator.integers(41), sparse.csr_array(table)
    index = Index(
        Segment.of_matrix(matrix[:split]), Segment.of_matrix(matrix[split:], np.arange(split, 40))
    )
    before, most = generator.integers(45, size=KEYS), int(generator.integers(15))
    with mode():
        found = index.latest(np.arange(KEYS), before, most)
        everything = index.all(np.arange(KEYS), 40).matrix(40)
    np.testing.assert_array_equal(everything.toarray(), table.T)
    for key in range(KEYS):
        known = np.flatnonzero(table[: before[key], key])[::-1]
        expected, places = known[:most], slice(*found.starts[key : key + 2])
        assert found.totals[key] == len(known)
        assert found.rows[places].tolist() == expected.tolist()
        assert found.weights[places].tolist() == table[expected, key].tolist()


def test_keys_may_be_any_numbers():
    index = Index(Segment.of_pairs(np.array([2**62, -5, 2**62]), np.array([0, 1, 4])))
    found = index.all(np.array([2**62, 7, -5]), 5)
    assert (found.rows.tolist(), found.totals.tolist()) == ([4, 0, 1], [2, 0, 1])
