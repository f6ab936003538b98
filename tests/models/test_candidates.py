import numpy as np
import pytest

from whoknows.models.candidates import Candidates


@pytest.mark.parametrize("rows", [(), (2,)])
def test_the_asker_the_unarrived_and_the_barred_are_never_named(rows):
    allowed = np.broadcast_to(np.array([True, False, True, True]), (*rows, 4))
    candidates = Candidates(np.array([3, -1]), np.array([4, 2]), allowed)
    scores = np.tile(np.arange(4.0), (2, 1))
    assert candidates.best(scores, 3)[0].tolist() == [[2, 0, -1], [0, -1, -1]]
    included = candidates.include(np.arange(2)[:, None], np.arange(4)[None])
    np.testing.assert_array_equal(included, candidates.mask(np.zeros((2, 4))) == 0)
