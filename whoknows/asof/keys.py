"""Ids and tags as keys of an index. Hashing them leaves no dictionary to keep up to date."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from whoknows.work import blocks

LISTS_AT_ONCE = 50_000  # Python's lists and strings take twenty times the memory of their keys
UNKNOWN = 0  # the key of a null, under which nothing is filed


def keys_of(names: pl.Series | list[str]) -> np.ndarray:
    """Among a hundred million names, the odds that any two share a key are 1 in 3,000."""
    keys = (UNKNOWN if name is None else xxh3_64_intdigest(name.encode()) for name in names)
    return np.fromiter(keys, np.uint64, len(names)).view(np.int64)


def tag_keys(tags: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """For lists of tags: where each list starts, and the keys of all in a row."""
    sizes, keys = [0], [np.empty(0, np.int64)]
    for block in blocks(len(tags), LISTS_AT_ONCE):
        lists = tags[block].to_list()
        sizes += map(len, lists)
        keys.append(keys_of([tag for tags in lists for tag in tags]))
    return np.cumsum(sizes), np.concatenate(keys)
