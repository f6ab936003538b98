"""Questions as sparse rows of tags."""

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.history import Questions, rows_of


def tag_names(questions: Questions) -> pl.Series:
    return questions.table["tags"].explode().drop_nulls().unique().sort()


def tag_features(questions: Questions, names: pl.Series) -> sparse.csr_array:
    tags = questions.table.select("tags").with_row_index().explode("tags")
    rows, columns = tags["index"].to_numpy(), rows_of(tags["tags"], names)
    known = columns >= 0
    ones = np.ones(known.sum(), np.float32)
    shape = len(questions), len(names)
    return sparse.csr_array((ones, (rows[known], columns[known])), shape=shape)
