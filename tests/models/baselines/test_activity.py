import numpy as np
import polars as pl
import pytest

from whoknows.models.baselines.activity import TAG_FADING, MostAnswers, Recent, RecentInTag
from whoknows.settings import Settings


def faded_answers(history, moment, days, tag=None):
    past = history.before(moment)
    clock = max(past.questions.table["created"].max(), past.answers["created"].max())
    counts = np.zeros(len(history.people))
    for question, person, created in past.answers.select("question", "person", "created").rows():
        if tag is None or tag in past.questions.table["tags"][question]:
            counts[person] += np.exp(-(clock - created).total_seconds() / 86_400 / days)
    return counts


@pytest.mark.parametrize(("model", "days"), [(MostAnswers, np.inf), (Recent, 7)])
def test_answers_fade_from_the_newest_post_before_the_question(history, model, days):
    questions = history.questions[np.array([300, 900])].known_at(pl.col("created"))
    scores = model.fit(history, Settings()).score(questions)
    for row, moment in zip(scores, questions.table["created"], strict=True):
        np.testing.assert_allclose(row, faded_answers(history, moment, days), 1e-4, atol=1e-30)


def test_equal_numbers_of_answers_tie_exactly(history):
    scores = MostAnswers.fit(history, Settings()).score(history.questions[:1])
    assert scores[0].tolist() == np.bincount(history.answers["person"]).tolist()


def test_recent_in_tag_counts_the_questions_tags_and_breaks_ties_by_recent(history):
    question = history.questions[900:901].known_at(pl.col("created"))
    moment, (tag,) = question.table.select("created", "tags").row(0)
    plain = (
        faded_answers(history, moment, TAG_FADING, tag) + faded_answers(history, moment, 7) / 1e3
    )
    scores = RecentInTag.fit(history, Settings()).score(question)
    np.testing.assert_allclose(scores[0], plain, 1e-4, atol=1e-30)
