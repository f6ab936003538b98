"""Tags, from the ways in which files hold them and people type them."""

import re
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

_SEPARATOR = r"[<>|,;\[{]"
_TAG = r"""[^<>|,;\[\]{}"'\s](?:[^<>|,;\[\]{}"]*[^<>|,;\[\]{}"'\s])?"""


def tag_list(text: pl.Expr) -> pl.Expr:
    """From `<a><b>`, `|a|b|`, `a, b` or `["a", "b"]`; by spaces if the column has none of these."""
    spaced = ~text.str.contains(_SEPARATOR).any()
    text = pl.when(spaced).then(text.str.replace_all(" ", "|", literal=True)).otherwise(text)
    return text.fill_null("").str.extract_all(_TAG)


def listed_tags(text: str) -> list[str]:
    """The tags between the separators that `tag_list` knows. Spaces separate nothing here."""
    return re.findall(_TAG, text)


def split_tags(typed: Iterable[str], known: Iterable[str]) -> list[str]:
    """Each tag in the typed texts, once. Those that are `known` get the community's spelling.

    Spaces separate tags too, except inside a known tag such as `good first issue`.
    """
    spellings = {_folded(tag): tag for tag in known}
    pieces = (
        piece
        for text in typed
        for piece in ([text] if _folded(text) in spellings else listed_tags(text))
    )
    return list(dict.fromkeys(tag for piece in pieces for tag in _by_spaces(piece, spellings)))


def _folded(tag: str) -> str:
    return " ".join(tag.casefold().split())


def _by_spaces(text: str, spellings: Mapping[str, str]) -> Iterator[str]:
    """At each word, the longest known tag that starts there, or else that word."""
    words = text.split()
    longest = 1 + max((tag.count(" ") for tag in spellings), default=0) if words[1:] else 1
    start = 0
    while start < len(words):
        runs = (" ".join(words[start : start + length]) for length in range(longest, 0, -1))
        run = next((run for run in runs if run.casefold() in spellings), words[start])
        yield spellings.get(run.casefold(), run)
        start += run.count(" ") + 1
