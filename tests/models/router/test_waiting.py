from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.conversations import GUEST, is_slow
from whoknows.measures.intervals import lead_over, results
from whoknows.models.outcomes import Cases, outcomes

DAY = timedelta(days=1)


def waiting(history, later, wait):
    return Cases.waiting(history, np.arange(len(history.questions))[-len(later) :], wait)


def test_a_question_that_waits_goes_to_those_who_answer_late(router, history, later):
    def slow_share(questions):
        return is_slow(router.people.gather(router.top(questions, 1)[0][:, 0])).mean()

    questions = waiting(history, later, DAY).questions
    assert slow_share(questions) > 0.75 > 0.5 > slow_share(questions.known_at(pl.col("created")))


def test_chances_hold_after_a_day_and_fade_once_nobody_answers_any_more(router, history, later):
    day = outcomes(router, waiting(history, later, DAY))
    given, seen = (day[name].to_numpy().sum() for name in ("scores", "in_time"))
    assert seen > 20 and given == pytest.approx(seen, rel=0.3)
    unanswered = waiting(history, later, 7 * DAY)
    week = outcomes(router, unanswered)["scores"].to_numpy()
    assert week.mean() < day["scores"].to_numpy().mean() / 10


def test_without_known_at_the_wait_runs_to_the_newest_post(router, history, later):
    newest = max(table["created"].max() for table in (later.table, history.answers))
    np.testing.assert_allclose(
        router.score(later.known_at(pl.lit(None))),
        router.score(later.known_at(newest + timedelta(microseconds=1))),
        rtol=1e-4,
    )


def test_the_wait_goes_on_after_the_newest_post(fitted, later):
    question = later[:1]
    sums = [fitted.score(question.known_at(pl.col("created") + n * DAY)).sum() for n in (0, 7, 700)]
    assert sums[0] > 5 * sums[1] > 50 * sums[2] > 0


@pytest.mark.parametrize(
    "body",
    ["@user23.", "Over to (@USER23)", '<p><span class="user-mention">@User 23</span></p>'],
)
def test_someone_who_is_mentioned_comes_first(router, encoder, forum, body):
    def first(body):
        asked = forum.questions.tail(30).with_columns(
            body=pl.lit(body), created=None, asker_id=None
        )
        questions = encoder.encode(asked.cast(forum.questions.schema))
        return (router.people.gather(router.top(questions, 1)[0][:, 0]) == GUEST).mean()

    assert first(body) > 0.8 > 0.2 > first("Write to me@user23 or to @nobody.")


def test_comments_count_for_their_own_question_alone(router, history, later):
    cases = waiting(history, later, timedelta(minutes=30))
    strangers = replace(cases.questions, table=cases.questions.table.with_columns(id=pl.lit("1")))
    with_them, without = (
        (1 / outcomes(router, replace(cases, questions=questions))["rank"]).mean()
        for questions in (cases.questions, strangers)
    )
    assert with_them > without + 0.05


@pytest.mark.parametrize(
    ("variant", "high", "said"),
    [(None, -0.01, "new questions"), ("waiting 1 day", -0.01, "waited a day"), (None, 0.01, None)],
)
def test_it_objects_to_itself_when_it_clearly_loses(fitted, variant, high, said):
    assert lead_over("recent", variant) in fitted.validation.drop_nulls("high")["variant"]
    lead = {"variant": lead_over("recent", variant), "value": -0.05, "low": -0.1, "high": high}
    objection = replace(fitted, validation=results([lead])).objection()
    assert said in objection if said else objection is None
