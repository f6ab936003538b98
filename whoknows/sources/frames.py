"""Ways to work on millions of wide rows without copying them, or repeating work."""

import numpy as np
import polars as pl


def where(rows: pl.DataFrame, holds: pl.Expr, *columns: str) -> pl.DataFrame:
    """Those columns of the rows for which it holds. A plain filter would copy all columns."""
    return _kept(rows.select(columns), _mask(rows, holds))


def without(rows: pl.DataFrame, holds: pl.Expr) -> pl.DataFrame:
    return _kept(rows, ~_mask(rows, holds))


def _mask(rows: pl.DataFrame, holds: pl.Expr) -> pl.Series:
    return rows.select(holds.fill_null(False)).to_series()


def _kept(rows: pl.DataFrame, mask: pl.Series) -> pl.DataFrame:
    return rows if mask.all() else rows.filter(mask) if mask.any() else rows.clear()


def has_repeats(rows: pl.DataFrame) -> bool:
    return _may_repeat(rows) and rows.is_duplicated().any()


def is_last(rows: pl.DataFrame, *keys: str | pl.Expr) -> pl.Expr:
    """Whether no later row has the same keys."""
    if _may_repeat(rows.select(keys)):
        return pl.struct(keys).is_last_distinct()
    return pl.repeat(True, pl.len())


def _may_repeat(rows: pl.DataFrame) -> bool:
    """Mostly no row does, and sorted hashes show that ten times sooner than the rows would."""
    hashes = np.sort(rows.hash_rows().to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())


def with_per_value(rows: pl.DataFrame, *made: pl.Expr) -> pl.DataFrame:
    """`with_columns`, computed once for each distinct value of the columns that it reads."""
    read = list(dict.fromkeys(name for one in made for name in one.meta.root_names()))
    keys = [name for name in read if rows[name].null_count() < len(rows)]
    if not keys:
        return rows.with_columns(made)
    distinct = rows.lazy().select(read).unique(keys).collect()
    numbered = distinct.lazy().with_row_index()
    found = rows.lazy().join(numbered, keys, "left", nulls_equal=True, maintain_order="left")
    places = found.select("index").collect().to_series()
    return rows.with_columns(with_constants(distinct.select(made))[places])


def with_constants(rows: pl.DataFrame) -> pl.DataFrame:
    """Empty columns become constants, which take no memory and next to no time in later steps."""
    empty = (column for column in rows if not column.count())
    return rows.with_columns(pl.lit(None, column.dtype).alias(column.name) for column in empty)


def compacted(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy, as the strings of a slice would keep the whole batch's text alive."""
    return pl.read_ipc(rows.write_ipc(None).getvalue())
