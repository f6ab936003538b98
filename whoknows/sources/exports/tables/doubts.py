"""Reasons to think that a table of unknown make was misread. Each says how to settle it."""

from collections.abc import Iterator

import polars as pl

from whoknows.sources import values
from whoknows.sources.exports.tables.columns import key
from whoknows.sources.exports.tables.fields import Fields

DIFFERING_TITLES = 0.1  # two columns that agree on more rows than this leaves say the same
NAMELESS_SHARE = 0.5  # deleted accounts never write as many of the answers


def doubts_about(fields: Fields, read: set[str]) -> Iterator[str]:
    """`read` holds the keys of the columns that went into the posts."""
    table = fields.table
    ignored = set(map(key, table.columns.settings.ignore))
    # Of the columns with one name, only the first is ever read.
    for column in sorted(table.reply_like - (read - table.repeated) - ignored):
        name = table.header[column]
        repeats = " more than once. Export one row a reply" if column in table.repeated else ""
        cure = repeats or (
            f'. If it holds the answers, set source.columns.answer="{name}", and for a column of '
            "text also name who wrote it in source.columns.answerer"
        )
        yield (
            f"{table.short_name} has {name!r}, which looks like replies that went unread{cure}. "
            f'To go on without it, set source.ignore="{name}".'
        )
    yield from _rival_titles(fields, read)


def nameless_answers(nameless: int, answers: int, columns: list[str]) -> Iterator[str]:
    """`columns` are the settings that would name, as they are, the columns of the authors."""
    if nameless > NAMELESS_SHARE * answers and columns:
        yield (
            f"{nameless:,} of {answers:,} answers are by nobody. If another column names their "
            "authors, give it in source.columns.author or source.columns.answerer. If this is "
            f"right, confirm it with {' and '.join(columns)}."
        )


def _rival_titles(fields: Fields, read: set[str]) -> Iterator[str]:
    table = fields.table
    if "title" in table.columns.given or not fields.has("title"):
        return
    rows, taken = table.rows(), fields.found["title"]
    for rival in table.columns.present("title", rows.columns):
        if rival in read:
            continue
        both = rows.select(_bare(taken), rival=_bare(rival)).drop_nulls("rival")
        differing = both[taken].ne_missing(both["rival"]).sum()
        if differing > DIFFERING_TITLES * len(both):
            first, second = table.header[taken], table.header[rival]
            yield (
                f"{table.short_name} has two columns that could be the title, {first!r} and "
                f'{second!r}. Set source.columns.title="{first}" or '
                f'source.columns.title="{second}".'
            )


def _bare(title: str) -> pl.Expr:
    return values.prose(pl.col(title)).str.to_lowercase().str.strip_prefix("re: ")
