"""Questions as sparse rows of features: their tags, telling words, hours and askers."""

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.history import Questions
from whoknows.matrices import row_numbers
from whoknows.text.tfidf import tfidf


def tag_names(questions: Questions) -> pl.Series:
    return questions.table["tags"].explode().drop_nulls().unique().sort()


def tag_features(questions: Questions, names: pl.Series) -> sparse.csr_array:
    tags = questions.table.select("tags").with_row_index().explode("tags")
    rows, columns = tags["index"].to_numpy(), places_in(names, tags["tags"])
    known = columns >= 0
    ones = np.ones(known.sum(), np.float32)
    shape = len(questions), len(names)
    return sparse.csr_array((ones, (rows[known], columns[known])), shape=shape)


def word_features(words: sparse.csr_array, idf: np.ndarray, count: int) -> sparse.csr_array:
    """The tf-idf of each text's `count` most telling words."""
    return strongest(tfidf(words, idf), count)


def hour_features(times: pl.Series, weights: dict[int, float]) -> sparse.csr_array:
    """Hours of the day: each time's own, moved on by each key of `weights`."""
    hours = times.dt.hour().drop_nulls().to_numpy()
    columns = (hours[:, None] + np.array([*weights])) % 24
    values = np.tile(np.array([*weights.values()], np.float32), len(hours))
    starts = np.append(0, times.is_not_null().to_numpy().cumsum()) * len(weights)
    return sparse.csr_array((values, columns.ravel(), starts), shape=(len(times), 24))


def weekend_features(questions: Questions) -> sparse.csr_array:
    weekend = questions.table["created"].dt.weekday() > 5
    return one_hot(weekend.cast(pl.Int32).fill_null(-1).to_numpy(), 2)


def places_in(names: pl.Series, wanted: pl.Series) -> np.ndarray:
    """Each wanted name's row among sorted names, or -1."""
    if names.is_empty():
        return np.full(len(wanted), -1)
    wanted = wanted.cast(pl.String)
    places = names.search_sorted(wanted).clip(upper_bound=len(names) - 1)
    return np.where(names.gather(places).eq_missing(wanted), places.cast(pl.Int64), -1)


def one_hot(columns: np.ndarray, width: int) -> sparse.csr_array:
    """One entry per row, or none where the column is negative."""
    known = columns >= 0
    entries = np.ones(known.sum(), np.float32)
    starts = np.append(0, known.cumsum())
    return sparse.csr_array((entries, columns[known], starts), shape=(len(columns), width))


def strongest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """The `count` largest of each row's positive entries. Ties go to the first column."""
    rows = row_numbers(matrix).astype(np.int64)
    # Positive floats sort as their bits do, so one integer holds both keys of the sort.
    order = np.argsort((rows << 32) - matrix.data.astype(np.float32).view(np.int32), kind="stable")
    kept = np.sort(order[np.arange(len(order)) - matrix.indptr[rows] < count])
    starts = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)
