import numpy as np
import polars as pl
import pytest

from benchmarks.library_bm25 import bm25_index
from whoknows.asof.moments import NEVER
from whoknows.models.retrieval.bm25 import GROWTH, Bm25
from whoknows.settings import Settings


def until(history, row):
    return history.before(history.questions.table["created"][row])


def test_scores_are_those_of_the_library_per_word(history):
    past, asked = until(history, 200), history.questions[200:205]
    index = bm25_index((past.answered().T @ past.questions.words).tocsr())
    scores = Bm25.fit(past, Settings()).score(asked)
    for row, counts in enumerate(asked.words.toarray().astype(int)):
        tokens = np.repeat(np.arange(len(counts)), counts).tolist()
        np.testing.assert_allclose(scores[row], index.get_scores(tokens) / len(tokens), rtol=1e-4)


@pytest.mark.parametrize("profile", ["all-q", "single-qa"])
def test_known_at_equals_observing_only_the_earlier_posts(history, profile):
    fitted = Bm25.fit(until(history, 100), Settings(retrieval={"profile": profile}))
    rows = np.array([180, 101, 140])
    questions = history.questions[rows].known_at(pl.col("created"))
    replayed = fitted.observe(until(history, 200)).score(questions)
    for scores, row in zip(replayed, rows.tolist(), strict=True):
        [expected] = fitted.observe(until(history, row)).score(history.questions[row : row + 1])
        np.testing.assert_array_equal(scores[: len(expected)], expected)


def test_the_index_lags_by_no_more_than_one_edition(history):
    single = Settings(retrieval={"profile": "single-qa"})
    model = Bm25.fit(until(history, 100), single).observe(until(history, 300))
    counts = model.profiles.counts(before=model._editions(np.array([NEVER]))[0])
    indexed = np.count_nonzero(counts.sum(axis=1))
    assert len(model.profiles) / GROWTH - 1 <= indexed <= len(model.profiles)
