"""Times in UTC, from the ways people and programs spell them."""

from datetime import UTC, datetime, timedelta

import polars as pl
import polars.selectors as cs

from whoknows.community import TIME
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.skipped import place_of

TOLERATED_SHARE = 0.01  # of unreadable times; more than that is a wrong column or spelling

_PLAUSIBLE = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
_ISO = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,6})?"
_ISO_FORMAT = "%Y-%m-%dT%H:%M:%S%.f"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"
_CLOCK = (
    r"t?(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s*(?<half>[ap])\.? ?m\b\.?)?\s*(?<zone>(?:z|[a-z]{2,3}t|utc)\b)?"
    r"\s*(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?"
)
_FILLER = r"\(.*\)|\[.*\]|\b(?:at|of|de|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b"
_NUMERIC_DAY = r"^(?<left>\d\d?)(?<mark>[/.-]) ?(?<right>\d\d?)(?:[/.-] ?\d{4}|[/.]\d\d)\b"
_RESPELLINGS = {
    r"^((?:19|20)\d\d)(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)(z?)$": "$1-$2-$3 $4:$5:$6$7",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)$": "$1-$2-$3",
    r"(\d{4} \d\d?)\.(\d\d)$": "$1:$2",  # Nordic clocks have dots
    r"(\d{4} \d\d?)\.(\d\d)\.(\d\d)$": "$1:$2:$3",
}
# How the months start in Spanish, Portuguese, French, German, Italian and Dutch, if not in English.
_MONTHS = {
    "jan": "ene|gen|jän",
    "feb": "f[eé]v",
    "mar": "mär|mrz|mrt|maa",
    "apr": "abr|avr",
    "may": "mai|mag|mei",
    "jun": "juin|giu",
    "jul": "juil|lug",
    "aug": "ago|ao[uû]",
    "sep": "set",
    "oct": "okt|out|ott",
    "dec": "dic|dez|déc",
}
_DAY_FORMATS = ["%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d"]
# Hours east of UTC. CST, IST and the like name several zones, and are left to source.timezone.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2}
_ZONES |= {"eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "edt": -4, "est": -5}
_ZONES |= {"cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1899-12-30


def read_times(texts: pl.DataFrame, settings: SourceSettings, source: str) -> pl.DataFrame:
    """Each column as times, null where unreadable. All columns share one order of day and month.

    A column may hold times already.
    """
    times = texts.select(_as_given(column, settings.timezone) for column in texts)
    spelt = [name for name in texts.columns if times[name].null_count() > texts[name].null_count()]
    if spelt:
        times = times.with_columns(texts.select(_usual(name, settings.timezone) for name in spelt))
        odd = texts.select(pl.when(times[name].is_null()).then(name) for name in spelt)
        if odd_ones := [column for column in odd if column.null_count() < len(column)]:
            day_first = _is_day_first(pl.concat(odd_ones), settings, source)
            times = times.with_columns(
                pl.col(column.name).fill_null(_any_time(column, day_first, settings))
                for column in odd_ones
            )
    return times.select(pl.when(pl.col(c).is_between(*_PLAUSIBLE)).then(c) for c in times.columns)


def time_text(time: pl.Expr) -> pl.Expr:
    return time.dt.to_string("iso:strict")


def refuse_unread_times(
    texts: pl.DataFrame, times: pl.Series, is_post: pl.Expr, tolerated: float = TOLERATED_SHARE
) -> None:
    """`texts` has each row's `place`, and the column from which the `times` were read."""
    unread = texts.filter(is_post, pl.col(times.name).is_not_null(), times.is_null())
    if len(unread) > tolerated * len(texts):
        text = unread.head(1).with_columns(time_text(cs.datetime().as_expr()))[times.name][0]
        raise WhoknowsError(
            f"{place_of(unread)}: {text[:60]!r} cannot be read as a time. Write "
            "times as 2024-01-31 14:05:00. If it is the zone that is unknown, set source.timezone; "
            "if it is the wrong column, name the right one in source.columns."
        )


def _as_given(column: pl.Series, timezone: str) -> pl.Expr:
    """Times, or their text as dumps write it."""
    given = pl.col(column.name)
    if not isinstance(column.dtype, pl.Datetime):
        return _in_utc(_parsed(given, _ISO_FORMAT), timezone)
    if column.dtype.time_zone:
        in_utc = given.dt.convert_time_zone("UTC")
        return (in_utc.dt.round("1us") if column.dtype.time_unit == "ns" else in_utc).cast(TIME)
    return _in_utc(given.dt.cast_time_unit("us"), timezone)


def _usual(name: str, timezone: str) -> pl.Expr:
    """The times that are spelt as most programs do. It spares them the rules for all others."""
    text = pl.col(name)
    iso = text.str.replace(" ", "T", literal=True)
    return (
        pl.when(text.str.contains(f"^{_ISO}$"))
        .then(_in_utc(_parsed(iso, _ISO_FORMAT), timezone))
        .when(text.str.contains(f"^{_ISO}{_OFFSET}$"))
        .then(_parsed(iso, f"{_ISO_FORMAT}%#z"))
    )


def _parsed(text: pl.Expr, spelling: str) -> pl.Expr:
    return text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)


def _is_day_first(texts: pl.Series, settings: SourceSettings, source: str) -> bool:
    if settings.date_order:
        return settings.date_order == "day-first"
    days = texts.str.replace(r"^\p{L}+,? ", "").str.extract_groups(_NUMERIC_DAY).struct.unnest()
    days = days.with_columns(text=texts).drop_nulls().cast({"left": pl.Int8, "right": pl.Int8})
    left, right = days["left"], days["right"]
    day_first, month_first = (left > 12).any(), (right > 12).any()
    if day_first != month_first:
        return day_first
    # Nobody writes the month first with dots.
    doubtful = days.filter(left != right, left <= 12, right <= 12, pl.col("mark") != ".")
    if doubtful.is_empty():
        return True
    raise WhoknowsError(
        f"{source}: the date {doubtful['text'][0][:60]!r} is ambiguous, and the other dates do "
        "not settle it. Set source.date_order to day-first or month-first."
    )


def _any_time(texts: pl.Series, day_first: bool, settings: SourceSettings) -> pl.Series:
    text = pl.col("text")
    tidy = text.str.to_lowercase()
    for spelling, usual in _RESPELLINGS.items():
        tidy = tidy.str.replace(spelling, usual)
    if settings.date_order:  # without it, 24-01-15 is as likely to start with its year
        tidy = tidy.str.replace(r"^(\d\d?)-(\d\d?)-(\d\d)\b", "$1/$2/$3")
    parts = (
        texts.to_frame("text")
        .lazy()
        .select(tidy)
        .with_columns(
            text.str.extract_groups(_CLOCK).struct.unnest(),
            day=_day(text.str.replace(_CLOCK, " "), day_first),
        )
    )
    time = pl.coalesce(_from_parts(settings.timezone), _from_number(text, settings.timezone))
    return parts.select(time.alias(texts.name)).collect().to_series()


def _day(text: pl.Expr, day_first: bool) -> pl.Expr:
    text = text.str.replace_all(_FILLER, " ").str.strip_chars(" ,")
    for month, starts in _MONTHS.items():
        text = text.str.replace(rf"\b(?:{starts}|{month})\p{{L}}*\.?", month)
    before_year = r"^(\d\d?[/.]\d\d?[/.]|\d\d?[/ -][a-z]+[/ -])"
    text = text.str.replace(before_year + r"([0-6]\d)$", "${1}20${2}")
    text = text.str.replace(before_year + r"([7-9]\d)$", "${1}19${2}")
    text = text.str.replace_all(r"(\d)(?:st|nd|rd|th)\b", "${1}")
    text = text.str.replace_all(r"[\s,./-]+", " ").str.strip_chars()
    text = pl.when(text.str.contains(r"\b\d{4}\b")).then(text)
    formats = ["%d %m %Y" if day_first else "%m %d %Y", *_DAY_FORMATS]
    days = [text.str.to_datetime(spelling, time_unit="us", strict=False) for spelling in formats]
    return pl.coalesce(days)


def _from_parts(timezone: str) -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    half, zone, sign = pl.col("half"), pl.col("zone"), pl.col("sign")
    of_the_half_day = number("hour") % 12 + 12 * (half == "p")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(of_the_half_day)
    clock = _duration(3600 * hour + 60 * number("minute") + number("second"))
    local = pl.when(hour <= 24, number("minute") < 60).then(pl.col("day") + clock)
    offset = (number("hours") + number("minutes") / 60) * sign.replace_strict({"+": 1, "-": -1})
    east = pl.coalesce(offset, zone.replace_strict(_ZONES, default=None))
    return (
        pl.when(east.is_not_null())
        .then((local - _duration(3600 * east)).dt.replace_time_zone("UTC"))
        .when(zone.is_null() | (timezone != "UTC"))
        .then(_in_utc(local, timezone))
    )


def _from_number(text: pl.Expr, timezone: str) -> pl.Expr:
    """Unix time in seconds to nanoseconds, or a spreadsheet's count of days, told by size."""
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = number / 1000.0 ** ((number.log10() - 8) // 3)
    local_seconds = ((number - _SPREADSHEET_1970) * 86_400).round()
    return (
        pl.when(number.is_between(1e8, 1e19))
        .then(_duration(seconds).cast(pl.Int64).cast(TIME))
        .when(number.is_between(30_000, 80_000))
        .then(_in_utc(_duration(local_seconds).cast(pl.Int64).cast(pl.Datetime("us")), timezone))
    )


def _duration(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))


def _in_utc(local: pl.Expr, timezone: str) -> pl.Expr:
    """A time that the clocks showed twice is the earlier; one that they skipped moves on."""
    if timezone == "UTC":
        return local.dt.replace_time_zone("UTC")
    zoned = [
        time.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
        for time in (local, local + timedelta(hours=1))
    ]
    return zoned[0].fill_null(zoned[1]).dt.convert_time_zone("UTC")
