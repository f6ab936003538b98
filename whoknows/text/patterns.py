"""One set of patterns for two engines: polars for a column, and `regex` for a single text.

A call to polars costs as much as the whole of a short text does in Python.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    import regex

Replacements = Sequence[tuple[str, str]]  # patterns, each with its replacement. $1 is its group.


def replace_in_column(texts: pl.Series, replacements: Replacements) -> pl.Series:
    for pattern, replacement in replacements:
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def replace_in_text(text: str, replacements: Replacements) -> str:
    for pattern, replacement in replacements:
        text = compiled(pattern).sub(replacement.replace("$1", r"\1"), text)
    return text


@cache
def compiled(pattern: str) -> "regex.Pattern[str]":
    """Unlike `re`, `regex` knows Unicode's classes as polars does."""
    import regex

    return regex.compile(f"(?-f){pattern}", regex.VERSION1)
