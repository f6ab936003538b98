"""Ids and tags as keys of an index. Hashing them leaves no dictionary to keep up to date."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

UNKNOWN = 0  # the key of a null, under which nothing is filed


def keys_of(names: list[str | None]) -> np.ndarray:
    """Among a hundred million names, the odds that any two share a key are 1 in 3,000."""
    keys = [UNKNOWN if name is None else xxh3_64_intdigest(name.encode()) for name in names]
    return np.array(keys, np.uint64).view(np.int64)


def tag_keys(tags: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """For lists of tags: where each list starts, and the keys of all in a row."""
    lists = tags.to_list()
    starts = np.cumsum([0, *map(len, lists)])
    return starts, keys_of([tag for tags in lists for tag in tags])
