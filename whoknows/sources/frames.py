"""Ways to work on millions of wide rows without copying them, or repeating work."""

import numpy as np
import polars as pl


def where(rows: pl.DataFrame, holds: pl.Expr, *columns: str) -> pl.DataFrame:
    """Those columns of the rows for which it holds. A plain filter would copy all columns."""
    return _kept(rows.select(columns), _mask(rows, holds))


def without(rows: pl.DataFrame, holds: pl.Expr) -> pl.DataFrame:
    return _kept(rows, ~_mask(rows, holds))


def _mask(rows: pl.DataFrame, holds: pl.Expr) -> pl.Series:
    return rows.with_columns(holds=holds)["holds"].fill_null(False)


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
    distinct = rows.select(read).unique(keys)
    numbers = rows.select(keys).join(
        distinct.select(keys).with_row_index(),
        keys,
        "left",
        nulls_equal=True,
        maintain_order="left",
    )
    return rows.with_columns(distinct.select(made)[numbers["index"]])


def compacted(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy, as the strings of a slice would keep the whole batch's text alive.

    A column with one value becomes a constant, which takes no memory and next to no time.
    """
    constants = {
        column.name: pl.lit(column[0], column.dtype)
        for column in rows
        if len(rows) > 1 and (column.null_count() == len(rows) or _is_one_text(column))
    }
    if len(constants) == rows.width:
        return rows.with_columns(**constants)
    copy = pl.read_ipc(rows.drop(constants).write_ipc(None).getvalue())
    return copy.with_columns(**constants).select(rows.columns)


def _is_one_text(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.eq_missing(column[0]).all()
