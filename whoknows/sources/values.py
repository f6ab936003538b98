"""Ids, people, flags and numbers, from the text that exports hold them as.

Most values need no cleaning. Polars computes a `when` branch only for the rows that take it, so a
quick test spares them the slow rules. It computes an argument each time that a rule names it, so
give these functions a column and not a long expression.
"""

import html
from typing import Literal

import polars as pl

from whoknows.errors import WhoknowsError

MAX_POST_MB = 10  # also the most that libxml2 takes in one attribute

_NULLS = ["", "NULL", "\\N"]
_BLANKS = [*_NULLS, "null", "None", "NaN", "nan", "NaT", "NA", "N/A", "n/a", "#N/A", "<NA>", "-"]
_NEVER = "(0000|0001|1753|1899|1900|1970|9999)"  # the years that databases write for no date
_NO = (
    r"(?i)^(false|f|no|n|off|unchecked|nein|falsch|non|faux|falso|não|nee|onwaar|nej|falskt?|nie"
    rf"|нет|ложь|0([.,]0+)?)$|^{_NEVER}-|^\d\d?[/.-]\d\d?[/.-]{_NEVER}\b"
)
_NOBODY = (
    r"(?i)^(-\d+|system|anonymous|guest|ghost|unknown|nobody|automation|automoderator|discobot"
    r"|\(?(unassigned|not assigned|no agent|no owner|none)\)?"
    r"|\[?deleted( user)?\]?|.*\[bot\]|(no-?reply|mailer-daemon|nobody|unassigned|.*-inbox)@.*)$"
)
_MAIL = r"([^\s<>@]+@[^\s<>@]+)>?$"
_ADDRESS = r"[<(]?[^\s<>()@]+(@| at )[\w-]+(\.[\w-]+)*\.\p{L}{2,}[>)]?|<[^<>]*@[^<>]*>"
_DEPARTED = r"(?i) ?\((deactivated|inactive)\)$"  # Freshdesk and Jira add it to a name
_HASH = r"^[0-9a-f:-]{24,}$"
_DRESSED_UP = r"""^(?:'(\d+)|="(.*)"|(-?\d[\d,]*)[.,](?:00?|0{4,}))$"""  # 1.000 may be 1000
_THOUSANDS = r"^-?[1-9]\d{0,2}([,\s'’]\d{3})+$"
_ENTITY = r"&(lt|gt|amp|quot|apos|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"


def prose(text: pl.Expr) -> pl.Expr:
    is_padded = text.str.head(1).str.contains(r"\s") | text.str.tail(1).str.contains(r"\s")
    return pl.when(is_padded).then(text.str.strip_chars()).otherwise(text).replace(_NULLS, None)


def cell(text: pl.Expr) -> pl.Expr:
    """A short value, or null for any of the ways to write that there is none."""
    return _unless_digits(text, one_line(text, "NFKC").replace(_BLANKS, None))


def one_line(text: pl.Expr, form: Literal["NFC", "NFKC"] = "NFC") -> pl.Expr:
    """The same text however its accents and spaces are encoded, and without control characters."""
    odd_spaces = r" *(\x1b\[[\d;]*m|[\p{Cc}\s--[ ]])[\p{Cc}\s]*"
    tidy = text.str.normalize(form).str.replace_all(odd_spaces, " ")
    is_odd = text.str.contains("[^ -~]") | text.str.starts_with(" ") | text.str.ends_with(" ")
    return pl.when(is_odd).then(tidy.str.strip_chars()).otherwise(text)


def _unless_digits(text: pl.Expr, cleaned: pl.Expr) -> pl.Expr:
    return pl.when(~text.str.contains("^[0-9]+$")).then(cleaned).otherwise(text)


def is_blank(text: str) -> bool:
    """Whether `cell` would make a null of it."""
    return text.strip() in _BLANKS


def identifier(text: pl.Expr) -> pl.Expr:
    """An id without what spreadsheets do to numbers: 1,234.0 is 1234, and ="007" is 007."""
    bare = text.str.replace(_DRESSED_UP, "${1}${2}${3}")
    ungrouped = pl.when(bare.str.contains(_THOUSANDS)).then(bare.str.replace_all(r"[^\d-]", ""))
    return _unless_digits(text, ungrouped.otherwise(bare))


def person(text: pl.Expr) -> pl.Expr:
    """By id, name or mail; null if deleted or a system. `Ann <Ann@x.org>` is ann@x.org."""
    text = text.str.replace(_DEPARTED, "")
    who = pl.coalesce(text.str.extract(_MAIL).str.to_lowercase(), identifier(text))
    return pl.when(~who.str.contains(_NOBODY)).then(who)


def name_in(text: pl.Expr) -> pl.Expr:
    """The name in `Ann` or `Ann <ann@example.org>`. A number, a hash or an address is none."""
    name = without_address(text)
    return pl.when(name.str.contains(r"\p{L}"), ~name.str.contains(_HASH)).then(name)


def without_address(name: pl.Expr) -> pl.Expr:
    """Null if a mail address is all that it holds."""
    rest = name.str.replace_all(_ADDRESS, "").str.strip_chars("\"' ")
    return pl.when(name.str.contains(_ADDRESS)).then(rest.replace("", None)).otherwise(name)


def flag(text: pl.Expr) -> pl.Expr:
    """True for a yes, and for the date on which it became so."""
    return (~text.str.contains(_NO)).fill_null(False)


def whole_number(text: pl.Expr) -> pl.Expr:
    bare = identifier(text.str.replace(r"^(?:−(.*)|\((.*)\)|(.*)-)$", "-${1}${2}${3}"))
    bare = bare.str.replace(r"^(-?[1-9]\d{0,2})\.(\d{3})(,\d+)?$", "${1}${2}${3}")
    number = _unless_digits(text, bare.str.replace(",", ".")).cast(pl.Float64, strict=False)
    return number.round().cast(pl.Int64, strict=False)


def escaping(texts: pl.Series) -> set[str]:
    """The signs of XML escaping in a column. It is escaped if all parts have just `entities`."""
    if texts.str.contains('[<"]').any():
        return {"markup"}
    texts = texts.filter(texts.str.contains("&", literal=True))
    entities = texts.str.count_matches(_ENTITY).sum()
    markup = texts.str.count_matches("&", literal=True).sum() > entities
    return {"markup"} if markup else {"entities"} if entities else set()


def unescaped(texts: pl.Series) -> pl.Series:
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list()
    return texts.str.replace_many({e: html.unescape(e) for e in entities}) if entities else texts


def too_long(place: str) -> WhoknowsError:
    return WhoknowsError(
        f"{place}: a post is longer than the limit of {MAX_POST_MB} MB. Shorten or remove it; "
        "if there is no such post, look for a quote that is never closed."
    )
