"""Parquet is read in blocks, keeps its times as they are, and is read again for its bodies."""

from datetime import datetime

import polars as pl
import pytest

from tests.sources.samples import POSTS, as_csv, contents, expected, load
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.files import read_files

TYPED = pl.from_dicts(POSTS).with_columns(pl.col("CreationDate").str.to_datetime())


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr("whoknows.sources.exports.filetypes.parquet.BLOCK_ROWS", 2)


def in_zone(posts, zone, unit="us"):
    in_utc = pl.col("CreationDate").dt.cast_time_unit(unit).dt.replace_time_zone("UTC")
    return posts.with_columns(in_utc.dt.convert_time_zone(zone))


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_time_with_a_zone_is_that_moment_whatever_the_settings_say(tmp_path, unit):
    in_zone(TYPED, "Asia/Tokyo", unit).write_parquet(tmp_path / "posts.parquet")
    assert contents(load(tmp_path, timezone="Europe/Berlin")[0]) == expected()


def test_a_time_without_one_is_in_the_zone_of_the_settings(tmp_path):
    TYPED.write_parquet(tmp_path / "posts.parquet")
    assert load(tmp_path, timezone="Europe/Berlin")[1].first == "2024-01-13T07:00:00+00:00"


def test_parts_may_hold_their_times_in_different_ways(tmp_path):
    TYPED[:2].write_parquet(tmp_path / "part-0.parquet")
    in_zone(TYPED[2:4], "Asia/Tokyo").write_parquet(tmp_path / "part-1.parquet")
    (tmp_path / "part-2.csv").write_text(as_csv(POSTS[4:]))
    assert contents(load(tmp_path)[0]) == expected()


def test_rows_are_named_by_their_number_in_the_file(tmp_path):
    file = tmp_path / "posts.parquet"
    TYPED.with_columns(pl.col("ParentId").replace("2", "99")).write_parquet(file)
    assert load(file)[1].examples == {
        "answer without its question": ["posts.parquet, row 4", "posts.parquet, row 5"]
    }
    TYPED.with_columns(TYPED["CreationDate"].scatter(2, datetime(1900, 1, 1))).write_parquet(file)
    with pytest.raises(WhoknowsError, match=r"row 3: '1900-01-01T00:00:00.* cannot be read"):
        load(file)


@pytest.mark.parametrize("change", [TYPED.reverse().write_parquet, lambda file: file.unlink()])
def test_no_post_gets_its_text_from_a_later_version_of_the_file(tmp_path, change):
    TYPED.write_parquet(file := tmp_path / "posts.parquet")
    batches = read_files(file, SourceSettings())
    next(batch for batch in batches if batch.reading)
    change(file)
    with pytest.raises(WhoknowsError, match="changed while it was read"):
        list(batches)
