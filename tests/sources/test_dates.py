from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.dates import read_times

MOMENT = datetime(2024, 3, 15, 14, 5, tzinfo=UTC)
SPELLINGS = [
    *("2024-03-15T14:05:00", "2024-03-15 14:05", "2024-03-15t14:05:00.000z", "2024/3/15 14:05"),
    *("2024-03-15T15:05:00+01:00", "2024-03-15 09:05:00 -0500", "2024-03-15 19:35:00+05:30"),
    *("2024-03-15 14:05:00 UTC", "2024-03-15 07:05 PDT", "2024-03-15 16:05:00+02"),
    *("15/03/2024 14:05", "3/15/2024 2:05 PM", "3/15/24, 2:05 p.m.", "15.03.2024 14:05:00"),
    *("15/Mar/24 2:05 PM", "15-Mar-2024 14:05", "March 15th, 2024 at 2:05pm"),
    *("Fri, 15 Mar 2024 14:05:00 GMT", "Fri Mar 15 14:05:00 +0000 2024"),
    "Fri Mar 15 2024 15:05:00 GMT+0100 (Central European Time)",
    *("1710511500", "1710511500.0", "1710511500000", "1710511500000000", "1710511500000000000"),
    *("15.3.2024 14.05", "15.03.2024 14.05.00", "15/03/2024 02:05 p. m."),
    *("20240315T140500Z", "20240315140500", "45366.586806", "45366,586806"),
]


def read(*texts, **settings):
    frame = pl.DataFrame({"at": texts}, {"at": pl.String})
    return read_times(frame, SourceSettings(**settings), "posts.csv")["at"].to_list()


def test_spellings_of_one_moment():
    assert [text for text in SPELLINGS if read(text) != [MOMENT]] == []


@given(
    st.lists(st.datetimes(datetime(2000, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%A, %B %d, %Y %H:%M:%S"]),
)
def test_times_come_back_as_they_were_written(times, spelling):
    times = [time.replace(microsecond=0, tzinfo=UTC) for time in [*times, MOMENT]]
    assert read(*(time.strftime(spelling) for time in times)) == times


def test_what_is_not_a_time_is_null():
    texts = ["soon", "12", "0", "2024-02-30", "24-01-15", "0001-01-01T00:00:00", "14:05", None]
    assert read(*texts, "2024-03-15 14:05 IST", "2024-03-15 99:05") == [None] * 10


@pytest.mark.parametrize("texts", [["01/02/2024"], ["01/02/2024", "13/01/2024", "01/13/2024"]])
def test_an_ambiguous_date_is_never_guessed(texts):
    with pytest.raises(WhoknowsError, match=r"01/02/2024.*source\.date_order"):
        read(*texts)
    assert read(*texts, date_order="day-first")[0].month == 2
    assert read(*texts, date_order="month-first")[0].month == 1


def test_the_quick_way_to_read_usual_times_agrees_with_the_general_one():
    clocks = ["23:59:59.999999", "02:30:00.5", "24:00:00", "23:59:60", "00:00:00.1234567"]
    zones = ["", "Z", "+05:45", "-0330", "+02", "+25:00"]
    usual = [f"2024-03-31{mark}{c}{zone}" for mark in "T " for c in clocks for zone in zones]
    general = [text.replace("-03-", "/03/") for text in usual]
    assert read(*usual, timezone="Europe/Berlin") == read(*general, timezone="Europe/Berlin")


def test_short_years():
    assert [time.year for time in read("15/03/99", "15/03/24")] == [1999, 2024]
    assert read("15-03-24 14:05", date_order="day-first") == [MOMENT]


def test_the_zone_applies_only_to_times_without_one():
    texts = ["2024-03-15T15:05:00", "15.03.2024 15:05", "2024-03-15T14:05:00Z", "1710511500"]
    assert read(*texts, timezone="Europe/Berlin") == [MOMENT] * 4


def test_times_around_a_change_of_the_clocks_are_kept():
    skipped, repeated = read("2024-03-31 02:30", "2024-10-27 02:30", timezone="Europe/Berlin")
    assert skipped == datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
    assert repeated == datetime(2024, 10, 27, 0, 30, tzinfo=UTC)
