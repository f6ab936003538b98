"""Times as numbers."""

import numpy as np
import polars as pl

from whoknows.history import Questions

DAY = 86_400_000_000  # microseconds
NEVER = np.iinfo(np.int64).max


def microseconds(times: pl.Series) -> np.ndarray:
    """Posts' times as numbers. An undated post counts as older than the dated ones."""
    return times.dt.epoch("us").fill_null(0).to_numpy()


def moments_of(questions: Questions) -> np.ndarray:
    """Each question's `known_at` in microseconds; the end of time where it has none."""
    return questions.table["known_at"].dt.epoch("us").fill_null(NEVER).to_numpy()
