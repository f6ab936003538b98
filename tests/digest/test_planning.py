from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from whoknows.digest.outcomes import follow_up, lateness, outlook
from whoknows.digest.planning import plan
from whoknows.digest.roster import Roster
from whoknows.digest.situation import Situation
from whoknows.serving.cataloguing import build_catalogue
from whoknows.serving.preferences import Preferences
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import ASKS

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def catalogue(community, history, encoder):
    return build_catalogue(community, history, encoder)


def start(catalogue, open_questions, **settings):
    """The newest so many questions are open."""
    is_open = pl.int_range(pl.len()) >= pl.len() - open_questions
    states = catalogue.states.with_columns(
        settled=pl.when(~is_open).then(catalogue.texts["created"])
    )
    catalogue = replace(catalogue, states=states, replies=catalogue.replies.clear())
    roster = Roster.of(Preferences(), catalogue.people)
    return Situation(catalogue, roster, ASKS.to_frame(), DigestSettings(**settings), NOW)


def planned(situation):
    """Every question prefers the same people."""
    chances = 0.5 / np.arange(1, situation.catalogue.people.height + 1)
    return plan(situation, lambda rows: iter([np.tile(chances, (len(rows), 1))]))


def later(situation, **delay):
    return replace(situation.after(planned(situation)), now=situation.now + timedelta(**delay))


def test_every_place_is_filled_while_people_have_room(catalogue):
    pairs = planned(start(catalogue, 100, open_days=9999, active_days=9999))
    assert pairs["question"].value_counts()["count"].to_list() == [3] * 100
    assert pairs["person"].value_counts()["count"].max() == 5


def test_askers_and_people_who_have_left_are_skipped(catalogue):
    situation = start(catalogue, 5, open_days=9999, active_days=20, per_question=20)
    recent = catalogue.people.with_row_index().filter(
        pl.col("last_answer") >= catalogue.newest - timedelta(days=20)
    )
    questions = situation.catalogue.texts.with_columns(asker_id=pl.lit(recent["id"][0]))
    pairs = planned(replace(situation, catalogue=replace(situation.catalogue, texts=questions)))
    assert set(pairs["person"]) == set(recent["index"][1:21])


def test_the_cap_covers_a_day_however_often_digests_go(catalogue):
    situation = start(catalogue, 600, open_days=9999)
    assert planned(later(situation, hours=1)).is_empty()
    assert planned(later(situation, hours=23)).is_empty()
    assert planned(later(situation, hours=23.9)).height == planned(situation).height > 0


def test_an_open_question_goes_to_new_people_after_some_days_but_not_for_ever(catalogue):
    situation, rounds = start(catalogue, 1), {}
    for day in range(30):
        if people := planned(situation)["person"].to_list():
            rounds[day] = people
        situation = later(situation, days=1)
    assert list(rounds) == [0, 3, 6, 9, 12]
    assert len({person for people in rounds.values() for person in people}) == 15


def test_a_retagged_question_goes_to_new_people_at_once(catalogue):
    first = start(catalogue, 1)
    second = later(first, hours=1)
    assert planned(second).is_empty()
    retagged = second.catalogue.texts.with_columns(tags=pl.lit(["moved"]))
    pairs = planned(replace(second, catalogue=replace(second.catalogue, texts=retagged)))
    assert len(set(pairs["person"]) - set(planned(first)["person"])) == 3


def test_between_frequent_digests_someone_in_demand_is_kept_for_good_questions(catalogue):
    questions = catalogue.texts
    busy = questions.with_columns(created=pl.lit(catalogue.newest)).tail(8)
    catalogue = replace(catalogue, texts=pl.concat([questions.head(-8), busy]))
    star = catalogue.people["last_answer"].arg_max()

    def asked(chance, hours_since_last):
        def chances(rows):
            block = np.full((len(rows), catalogue.people.height), 0.01)
            block[:, star] = np.where(rows == questions.height - 1, chance, 0.5)
            yield block

        last = catalogue.newest - timedelta(hours=hours_since_last)
        asks = pl.DataFrame([("gone", "gone", [], 0.1, last)], ASKS, orient="row")
        situation = replace(start(catalogue, 1), asks=asks, now=catalogue.newest)
        people = plan(situation, chances)["person"]
        assert len(people) == 3
        return star in people

    assert [asked(0.1, 1), asked(0.45, 1), asked(0.1, 24)] == [False, True, True]


def test_with_no_waiting_the_caps_still_hold_in_each_digest(catalogue):
    situation = start(catalogue, 1, period_days=0, escalate_days=0)
    assert planned(situation).height == planned(later(situation, seconds=1)).height == 3


def test_a_question_that_has_waited_has_a_poorer_outlook(catalogue):
    fresh, old = outlook(catalogue, pl.Series([catalogue.newest, catalogue.newest - timedelta(9)]))
    assert 0 < old < fresh < 1


def test_an_old_question_favours_those_who_answer_late(catalogue):
    slow, quick = catalogue.people["answers"].arg_sort(descending=True)[:2]
    asked = catalogue.questions["created"].gather(catalogue.answers["question"])
    delay = pl.duration(days=3 * (pl.col("person") == slow))
    answers = catalogue.answers.with_columns(created=pl.lit(asked) + delay)
    created = pl.Series([catalogue.newest, catalogue.newest - timedelta(days=2)])
    fresh, old = lateness(replace(catalogue, answers=answers), created)
    assert fresh == pytest.approx(1)
    assert old[slow] > 1 > old[quick]


def test_follow_up_counts_answers_by_the_people_asked(catalogue):
    person, question, _ = catalogue.answers.row(0)
    user_id, question_id = catalogue.people["id"][person], catalogue.questions["id"][question]
    rows = [(user_id, question_id), (user_id, "deleted"), ("gone", question_id)]
    asks = pl.DataFrame(rows, ["user_id", "question_id"], orient="row")
    assert follow_up(catalogue, asks) == {
        "people_asked": 2,
        "people_answered": 1,
        "asks": 3,
        "asks_answered": 1,
    }
