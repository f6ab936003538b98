import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from whoknows.asof.moments import DAY
from whoknows.errors import WhoknowsError
from whoknows.models.router.events import Events
from whoknows.models.router.features import strongest
from whoknows.models.router.likeness import Centroids
from whoknows.models.router.tally import Tally
from whoknows.models.router.timeline import Moments, Timeline

KEYS = 4
seeds = st.integers(0, 1000)


def some_events(seed):
    """A timeline with one event per tick, their keys, and every moment in it."""
    generator = np.random.default_rng(seed)
    count = generator.integers(1, 200)
    times = np.sort(generator.integers(0, 50, count)) * DAY
    timeline = Timeline(times, np.append(0, times), np.full(count, -1))
    moments = Moments(np.arange(count + 1), timeline.clocks / DAY, timeline.days)
    return timeline, generator.integers(KEYS - 1, size=count), np.arange(count), moments


def known(keys, moments):
    """Moments × keys × events: whether the event has the key and came before."""
    return (keys == np.arange(KEYS)[:, None]) & (
        np.arange(len(keys)) < moments.ticks[:, None, None]
    )


@given(seeds)
def test_a_tally_equals_the_plain_faded_sum(seed):
    timeline, keys, ticks, moments = some_events(seed)
    weights = np.random.default_rng(seed).random((2, len(keys)))
    tally = Tally.of(timeline, keys, ticks, (3.0, 100.0), weights)
    sums, _ = tally.read(np.arange(KEYS)[None], moments)
    ages = np.abs(moments.clocks[:, None, None] - timeline.days)
    for series, fading in enumerate(tally.fading):
        plain = (known(keys, moments) * weights[series] * np.exp(-ages / fading)).sum(axis=2)
        np.testing.assert_allclose(sums[series], plain, rtol=1e-4)
        np.testing.assert_array_equal(tally.read_all(KEYS, moments, series), sums[series])


@given(seeds)
def test_the_last_event_but_one_is_among_those_known(seed):
    timeline, keys, ticks, moments = some_events(seed)
    tally = Tally.of(timeline, keys, ticks, (3.0,))
    found = tally.days_since_last_but_one(np.arange(KEYS)[None], moments)
    ages = np.where(known(keys, moments), moments.clocks[:, None, None] - timeline.days, np.inf)
    padded = np.pad(ages, ((0, 0), (0, 0), (0, 1)), constant_values=np.inf)
    np.testing.assert_array_equal(found, np.sort(padded)[..., 1])


@given(seeds)
def test_centroids_equal_the_plain_shrunk_mean(seed):
    timeline, keys, ticks, moments = some_events(seed)
    vectors = np.random.default_rng(seed).integers(-127, 128, (len(keys), 4), np.int8)
    means = Centroids.of(timeline, keys, ticks, vectors, 2).read(np.arange(KEYS)[None], moments)
    seen = known(keys, moments)
    plain = seen @ vectors.astype(float) / (seen.sum(axis=2, keepdims=True) + 2)
    np.testing.assert_allclose(means, plain, atol=0.501)


@given(seeds)
def test_the_latest_events_are_the_last_few_before_the_moment(seed):
    timeline, keys, ticks, _ = some_events(seed)
    before = len(keys) // 2
    events, _ = Events.of(timeline, keys, ticks)
    rows, found = events.latest(np.arange(KEYS), np.full(KEYS, before), 5)
    for key in range(KEYS):
        assert found[rows == key].tolist() == np.flatnonzero(keys[:before] == key)[-5:].tolist()


def test_keys_that_would_overflow_are_refused():
    timeline = some_events(0)[0]
    with pytest.raises(WhoknowsError, match="too long"):
        Events.of(timeline, np.array([2**61]), np.array([0]))


def test_the_strongest_entries_are_kept_and_ties_go_to_the_first():
    matrix = sparse.csr_array(np.array([[1, 3, 1, 1], [0, 0, 0, 0], [0, 0.5, 0, 0]]))
    assert strongest(matrix, 2).toarray().tolist() == [[1, 3, 0, 0], [0] * 4, [0, 0.5, 0, 0]]
