import polars as pl
import pytest

from whoknows.serving.requests import checked
from whoknows.sources.tags import split_tags, tag_list

KNOWN = ["wine", "red-wine", "Good first issue", "good", "size: S, M"]


@pytest.mark.parametrize(
    "text",
    [
        "wine red-wine",
        "<wine><red-wine>",
        "wine, red-wine",
        "|wine|red-wine|",
        "['wine','red-wine']",
    ],
)
def test_typed_tags_are_split_as_files_are(text):
    assert split_tags([text], KNOWN) == ["wine", "red-wine"]
    assert pl.select(tag_list(pl.lit(text))).item().to_list() == ["wine", "red-wine"]


@pytest.mark.parametrize(
    ("typed", "tags"),
    [
        (["WINE good  first issue good"], ["wine", "Good first issue", "good"]),
        (["size: s, m", "cider", "wine, wine"], ["size: S, M", "cider", "wine"]),
        (["good first", " ", ""], ["good", "first"]),
    ],
)
def test_a_known_tag_stays_whole(typed, tags):
    assert split_tags(typed, KNOWN) == tags


@pytest.mark.parametrize("asker", [12.0, "12.0", " 12 ", '="12"'])
def test_a_request_is_read_as_a_file_is(asker):
    [question] = checked([{"title": "Wine?", "tags": ["<a><b c>"], "asker_id": asker}])
    assert (question["tags"], question["asker_id"]) == (["a", "b c"], "12")
