import json
from dataclasses import dataclass, fields, is_dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from whoknows.settings import Settings
from whoknows.storage import codec


def round_trip(value, folder, expected=None):
    return codec.read(
        json.loads(json.dumps(codec.write(value, folder))), folder, expected or type(value)
    )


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


def test_an_array_that_grew_shares_all_but_its_end(tmp_path):
    array = np.random.default_rng(0).random((3000, 700), np.float32)
    before, after = (codec.write(part, tmp_path)["parts"] for part in (array[:-1], array))
    assert len(before) > 1 and before[:-1] == after[: len(before) - 1]
    plain = np.concatenate([np.fromfile(tmp_path / name, np.float32) for name in after])
    assert_same(plain, array.ravel())


def test_plain_values_are_never_taken_for_outlines(tmp_path):
    value = {
        "kind": "array",
        "parts": ["../up"],
        "items": (b"bytes", datetime(2020, 1, 1, tzinfo=UTC), [None, 1.5]),
        "settings": Settings(lda={"topics": 7}),
    }
    assert round_trip(value, tmp_path, dict[str, Settings]) == value
    assert len(list(codec.part_names(codec.write(value, tmp_path)))) == 1


@dataclass(frozen=True)
class Shape:
    size: int


class Circle(Shape):
    pass


@dataclass(frozen=True)
class Drawing:
    shapes: list[Shape | None]


def test_classes_come_from_annotations_and_so_may_move_or_be_renamed(tmp_path):
    drawing = Drawing([Shape(1), Circle(2), None])
    stored = json.dumps(codec.write(drawing, tmp_path))
    assert __name__ not in stored
    renamed = json.loads(stored.replace("Drawing", "Sketch"))
    assert codec.read(renamed, tmp_path, Drawing) == drawing


def test_nothing_is_built_but_what_the_reader_expects(tmp_path):
    with pytest.raises(TypeError):
        codec.read({"kind": "record", "name": "Drawing", "items": {"shapes": []}}, tmp_path, list)
    with pytest.raises(TypeError):
        codec.read({"kind": "array", "type": "|O", "shape": [1], "parts": []}, tmp_path, None)
