"""What a post is for, told from its wording."""

import polars as pl

_TELLS = r"(?i)\b(webinar|maintenance|announc\w+|released?|showcase|hiring|job opening)\b"
_ASKS = r"(?i)\?|\b(how|error|help|problem|cannot|can't|fail\w*)\b"
_ECHO = r"(?i)\b(same (problem|issue|question|here)|me too|any (updates?|news)|bump)\b|^\W*\+1"
_SOLVED = r"(?i)\b(that worked|solved it|never mind)\b"


def is_announcement(titles: pl.Series, texts: pl.Series) -> pl.Series:
    return titles.str.contains(_TELLS) & ~(titles + " " + texts).str.contains(_ASKS)


def is_echo(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_ECHO) & (texts.str.len_chars() < 200)


def says_solved(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_SOLVED)
