import json
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.storage import codec


def round_trip(value, folder):
    return codec.read(json.loads(json.dumps(codec.write(value, folder))), folder)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if is_dataclass(ours):
        for field in fields(ours):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, pl.DataFrame | pl.Series):
        assert ours.equals(theirs)
    elif isinstance(ours, sparse.csr_array):
        assert_same(ours.toarray(), theirs.toarray())
    elif isinstance(ours, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def test_a_history_and_its_encoder_come_back_whole(history, encoder, tmp_path):
    for value in (history, encoder):
        assert_same(round_trip(value, tmp_path), value)


@given(
    arrays.arrays(
        st.sampled_from(["bool", "int8", "int32", "uint32", "int64", "float32", "float64"]),
        arrays.array_shapes(min_side=0, max_dims=3),
    )
)
def test_arrays_keep_their_shape_type_and_values(tmp_path_factory, array):
    assert_same(round_trip(array, tmp_path_factory.mktemp("array")), array)


def test_an_array_of_several_pages_is_plain_parquet_too(tmp_path):
    array = np.random.default_rng(0).random((3000, 700), np.float32).T
    assert_same(round_trip(array, tmp_path), array)
    assert_same(pl.read_parquet(tmp_path / "value.parquet")["value"].to_numpy(), array.ravel())


def test_plain_values_are_never_taken_for_outlines(tmp_path):
    value = {
        "kind": "array",
        "../up": (b"bytes", datetime(2020, 1, 1, tzinfo=UTC), [None, 1.5]),
        "settings": Settings(lda={"topics": 7}),
    }
    assert round_trip(value, tmp_path) == value
    assert [file.parent for file in tmp_path.rglob("*")] == [tmp_path]


@pytest.mark.parametrize(
    "name", ["os:system", "whoknows.storage.codec:Path", "whoknows.work:cores"]
)
def test_opening_builds_only_our_own_records(name, tmp_path):
    with pytest.raises(WhoknowsError, match="no record of whoknows"):
        codec.read({"kind": "object", "class": name, "items": {}}, tmp_path)
