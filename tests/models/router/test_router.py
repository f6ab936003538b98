from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.communities import before, encode
from whoknows.community import TIME
from whoknows.compiled import interpreted
from whoknows.errors import TooLittleHistory
from whoknows.history import rows_of
from whoknows.measures.intervals import lead_over
from whoknows.models.router.model import Router
from whoknows.settings import Settings

SETTINGS = Settings(router={"shortlist": 20}, lda={"topics": 16})


def changed(questions, **columns):
    return replace(questions, table=questions.table.with_columns(**columns))


def test_it_beats_recent_on_its_own_validation(fitted):
    assert fitted.note is None and fitted.objection() is None
    assert fitted.validation.filter(variant=lead_over("recent"))["low"].item() > 0


def test_a_bare_title_reaches_the_planted_experts(router, encoder, community, planted):
    asked = community.questions.tail(100)
    bare = asked.with_columns(
        pl.lit(None, asked.schema[name]).alias(name)
        for name in ("asker_id", "created", "body", "tags")
    )
    people, _ = router.top(encoder.encode(bare), 1)
    subjects = pl.Series([planted.subject_of(id_) for id_ in router.people.gather(people[:, 0])])
    assert (subjects == asked["tags"].list.first()).mean() > 0.8


def test_chances_are_calibrated_on_later_questions(router, history, later):
    chances = router.score(later)
    answered = history.answered()[-len(later) :].toarray()
    for band in (chances > 0.25, (chances > 0.02) & (chances <= 0.25)):
        assert chances[band].sum() == pytest.approx(answered[band].sum(), rel=0.3)


@pytest.mark.parametrize("count", [5, 40, 200])
def test_top_is_the_order_of_score_among_those_allowed(router, later, count):
    allowed = np.arange(len(router.people)) % 3 > 0
    people, chances = router.top(later, count, allowed)
    askers = rows_of(later.table["asker_id"], router.people)
    assert (askers >= 0).any()
    for scores, asker, given, theirs in zip(
        router.score(later), askers, people, chances, strict=True
    ):
        order = np.argsort(-scores, kind="stable")
        expected = order[allowed[order] & (scores[order] > 0) & (order != asker)][:count]
        assert given.tolist() == [*expected, *[-1] * (count - len(expected))]
        assert theirs[: len(expected)].tolist() == scores[expected].tolist()


def test_the_same_bits_alone_in_a_batch_and_from_a_second_fit(router, history, cut, later):
    scores = router.score(later)
    alone = [router.score(later[row : row + 1])[0] for row in range(0, len(later), 8)]
    np.testing.assert_array_equal(alone, scores[::8])
    again = Router.fit(history.before(cut), SETTINGS).observe(history)
    np.testing.assert_array_equal(again.score(later), scores)


def test_the_same_bits_without_numba(router, later):
    questions = later[np.arange(0, 60, 5)].known_at(pl.col("created") + timedelta(hours=1))
    with interpreted():
        scores = router.score(questions)
    np.testing.assert_array_equal(scores, router.score(questions))


def test_each_question_may_have_its_own_people_allowed(router, later):
    first = router.top(later, 2)[0]
    allowed = np.arange(len(router.people)) != first[:, :1]
    np.testing.assert_array_equal(router.top(later, 1, allowed)[0], first[:, 1:])


def test_replay_from_a_moment_equals_serving_the_history_cut_there(fitted, router, cut, later):
    served = fitted.score(later.known_at(pl.lit(None)))
    replayed = router.score(later.known_at(cut))
    np.testing.assert_array_equal(replayed[:, : len(fitted.people)], served)
    assert not replayed[:, len(fitted.people) :].any()


def test_an_old_dump_answers_as_it_did_two_weeks_after_its_end(router, later):
    def scores(weeks):
        created = pl.col("created") + timedelta(weeks=weeks)
        return router.score(changed(later, created=created, known_at=pl.lit(None, TIME)))

    np.testing.assert_array_equal(scores(52), scores(520))


def test_a_source_with_only_titles_and_answerers_still_routes(community):
    questions = community.questions.with_columns(
        pl.lit(None, community.questions.schema[name]).alias(name)
        for name in ("asker_id", "body", "tags", "score", "accepted_answer_id")
    )
    answers = community.answers.with_columns(body=pl.lit(None, pl.String))
    poor = replace(community, questions=questions, answers=answers, votes=community.votes.clear())
    router = Router.fit(encode(poor, SETTINGS)[0], SETTINGS)
    assert router.validation.filter(variant=lead_over("recent"))["low"].item() > 0


@pytest.mark.parametrize("questions", [3, 40])
def test_too_little_history_falls_back_and_says_so(community, questions):
    small, _ = encode(before(community, community.questions["created"][questions]), SETTINGS)
    router = Router.fit(small, SETTINGS)
    people, chances = router.top(small.questions[-1:], 1)
    assert "Too little history" in router.note
    assert router.validation["high"].is_null().all()
    assert people[0, 0] >= 0 and 0 < chances[0, 0] < 1


def one_answerer(history):
    answers = history.answers.with_columns(person=pl.lit(0, pl.Int32))
    return replace(history, answers=answers, people=history.people[:1], handles=history.handles[:1])


def all_at_once(history):
    moment = pl.lit(history.answers["created"].max())
    return replace(
        history,
        questions=changed(history.questions, created=moment),
        answers=history.answers.with_columns(created=moment),
        comments=history.comments.clear(),
    )


def everyone_answers_themselves(history):
    asker = pl.lit(history.people[0])
    return replace(one_answerer(history), questions=changed(history.questions, asker_id=asker))


@pytest.mark.parametrize("oddity", [one_answerer, all_at_once, everyone_answers_themselves])
@pytest.mark.parametrize("questions", [110, 400])
def test_odd_communities_still_get_someone(history, oddity, questions):
    odd = oddity(history.before(history.questions.table["created"][questions]))
    question = changed(odd.questions[-1:], asker_id=pl.lit("stranger"))
    people, chances = Router.fit(odd, SETTINGS).top(question, 1)
    assert people[0, 0] >= 0 and 0 < chances[0, 0] < 1


def test_people_are_matched_by_id_when_posts_go(router, history, forum, encoder):
    kept = forum.answers.filter(pl.col("author_id") != history.people[0])
    fewer = replace(forum, answers=kept)
    newer = encoder.newer_history(fewer, history)
    observed = router.observe(newer)
    assert observed.people.to_list() == history.people[1:].to_list()


def test_a_history_without_answers_is_refused(history):
    with pytest.raises(TooLittleHistory, match="nobody to route to"):
        Router.fit(history.with_answers(np.zeros(history.answers.height, bool)), SETTINGS)


@pytest.mark.parametrize("year", [1, 1960, 9999])
@pytest.mark.parametrize("column", ["created", "known_at"])
def test_any_date_gives_chances(router, later, column, year):
    scores = router.score(changed(later[:3], **{column: datetime(year, 1, 2, tzinfo=UTC)}))
    assert ((scores >= 0) & (scores < 1)).all()


def test_another_vocabulary_is_refused(router, history, later):
    with pytest.raises(ValueError, match="another vocabulary"):
        router.score(replace(later, words=later.words[:, :5]))
    with pytest.raises(ValueError, match="another vocabulary"):
        router.observe(replace(history, idf=history.idf[:5]))


def test_no_questions_give_no_rows(router, later):
    assert router.score(later[:0]).shape == (0, len(router.people))
    assert router.top(later[:0], 3)[0].shape == (0, 3)
