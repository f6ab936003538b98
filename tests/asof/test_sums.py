import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from whoknows.asof.sums import Sums


@given(st.integers(0, 1000))
def test_sums_are_the_plain_faded_ones_however_the_events_are_split(seed):
    generator = np.random.default_rng(seed)
    keys, days = generator.integers(4, size=60), np.sort(generator.integers(30, size=60) * 1.0)
    values, fadings = generator.random((60, 3)), np.array([2.0, 2.0, 50.0])
    _, running = Sums.empty(fadings).add(keys, days, values)
    earlier = np.tri(60, dtype=bool) & (keys[:, None] == keys)
    weights = earlier * np.exp((days - days[:, None]) / fadings[:, None, None])
    np.testing.assert_allclose(running, np.einsum("sij,js->is", weights, values), 1e-5)

    split = generator.integers(61)
    sums, _ = Sums.empty(fadings).add(keys[:split], days[:split], values[:split])
    _, rest = sums.add(keys[split:], days[split:], values[split:])
    np.testing.assert_array_equal(rest, running[split:])
