import polars as pl
import pytest

from whoknows.serving.names import PersonFinder, folded

PEOPLE = pl.DataFrame(
    [
        ("1", "Zoë Groß", "zoe_g"),
        ("ann@example.org", "Ann Lee", None),
        ("3", "Sam", "sam"),
        ("4", "sam", "sam2"),
        ("5", "1", None),
        ("6", "Łukasz", "3"),
        ("7", None, None),
        ("8", "Ann Lee", None),
    ],
    schema=["id", "name", "handle"],
    orient="row",
)


@pytest.mark.parametrize(
    ("typed", "closest", "everyone"),
    [
        (" 1 ", [0], [0, 4]),
        ("ZOE  GROSS", [0], [0]),
        ("\u200eZoe\u0308\u00a0Groß\u200b", [0], [0]),
        ("@ZoeGross", [0], [0]),
        ("@ zoe_g", [0], [0]),
        ("lukasz", [5], [5]),
        ("@3", [5], [2, 5]),
        ("SAM", [2], [2, 3]),
        ("Ann Lee", [1, 7], [1, 7]),
        ('"Ann Lee" <Ann@Example.org>', [1], [1, 7]),
        ("Zoë Groß <zoe@elsewhere.org>", [0], [0]),
        ("Zo", [], []),
        ("@", [], []),
        ("", [], []),
    ],
)
def test_people_are_found_however_they_are_typed(typed, closest, everyone):
    finder = PersonFinder(PEOPLE)
    assert (finder.closest(typed), finder.everyone(typed)) == (closest, everyone)


def test_handles_are_optional():
    assert PersonFinder(PEOPLE.drop("handle")).closest("@sam") == [2, 3]


def test_marks_that_are_part_of_a_word_stay():
    assert folded("किम") != folded("कम") and folded("ガイ") != folded("カイ")
