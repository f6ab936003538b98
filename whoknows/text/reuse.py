"""Keeping what was worked out for the posts whose text has not changed."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse


def reuse(hashes: pl.Series, older: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The posts whose text is new, and each post's row among the older ones and then those."""
    rows = np.arange(len(hashes))
    shared = min(len(hashes), len(older))
    moved = np.append((hashes[:shared] != older[:shared]).arg_true(), rows[shared:])
    if len(moved):
        wanted = hashes.gather(moved).to_frame("hash")
        known = (
            older.to_frame("hash")
            .with_row_index("row")
            .join(wanted, "hash", "semi", maintain_order="left")
        )
        found = wanted.join(
            known.unique("hash", keep="first"), "hash", "left", maintain_order="left"
        )
        rows[moved] = found["row"].cast(pl.Int64).fill_null(-1)
    new = np.flatnonzero(rows < 0)
    rows[new] = len(older) + np.arange(len(new))
    return new, rows


def gather(parts: list[Any], rows: np.ndarray) -> Any:
    """Those rows of some frames, arrays or sparse matrices, one after another."""
    if isinstance(parts[0], pl.DataFrame):
        whole = pl.concat(parts)
    else:
        whole = (
            sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
        )
    return whole if np.array_equal(rows, np.arange(whole.shape[0])) else whole[rows]
