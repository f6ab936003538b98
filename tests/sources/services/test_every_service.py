"""What holds for every live service."""

import pytest

from tests.servers.base import Answer
from tests.servers.rig import DAY, HOUR, START, row
from whoknows.errors import WhoknowsError
from whoknows.sources.failures import Unavailable

LATER = START + 30 * DAY


def same(one, other):
    return all(frame.equals(vars(other)[name]) for name, frame in vars(one).items())


def answers_to(community, number):
    return community.answers.filter(question_id=str(number))


def test_pages_to_the_end_and_then_fetches_only_what_changed(rig):
    rig.fill(35)
    digest = rig.sync()
    community = rig.tables()
    assert community.questions["id"].to_list() == [str(n) for n in range(1, 36)]
    assert community.answers["question_id"].equals(community.questions["id"], check_names=False)
    first = row(community.questions, 1)
    assert (first["title"], first["tags"]) == ("Why isn't 1 prime?", ["primes"])
    assert first["created"].timestamp() == START + HOUR
    assert community.people.select("id", "name", "handle").row(0) == ("2", "René2", "René2")
    assert rig.summary.kind == "forum"

    rig.server.mend()
    assert rig.sync() == digest
    assert len(rig.server.calls) == (2 if hasattr(rig.server, "topics") else 1)

    rig.server.mend()
    rig.server.reply(1, 5000, LATER, 4)
    assert rig.sync() != digest
    assert len(rig.server.calls) <= 3
    assert answers_to(rig.tables(), 1)["author_id"].to_list() == ["3", "4"]
    assert [path.name for path in rig.folder.glob("*.sqlite*")] == ["history.sqlite"]


def test_picks_up_edits_retags_accepted_answers_and_deletions(rig):
    rig.fill(8)
    rig.sync()
    rig.server.edit(1, 1001, "<p>Better</p>", LATER)
    rig.server.retag(2, "algebra", LATER)
    rig.server.accept(3, 1003, LATER)
    rig.server.delete(4, 1004)
    rig.server.delete(5)
    community = rig.fetch()
    assert answers_to(community, 1)["body"].item() == "<p>Better</p>"
    assert row(community.questions, 2)["tags"] == ["algebra"]
    assert row(community.questions, 3)["accepted_answer_id"] == answers_to(community, 3)["id"][0]
    assert community.questions["id"].to_list() == list("1234678")
    assert community.answers["question_id"].to_list() == list("123678")
    rig.start_afresh()
    assert same(rig.fetch(), community)


def test_the_recheck_reaches_old_threads_a_page_at_a_time(rig, clock):
    rig.fill(35)
    digest = rig.sync()
    rig.server.accept(1, 1001, LATER)
    rig.server.delete(2, 1002)
    rig.server.ask(50, START, 2)  # restored, with its old dates
    assert rig.sync() == digest
    for _ in range(7):
        clock.now += DAY
        assert rig.calls() <= 9
    community = rig.tables()
    assert row(community.questions, 1)["accepted_answer_id"]
    assert (len(community.questions), len(community.answers)) == (36, 34)


@pytest.mark.parametrize(
    ("rig", "days"), [("site", 7), ("forum", 0), ("repository", 0)], indirect=["rig"]
)
def test_how_soon_an_old_question_that_is_deleted_goes(rig, clock, days):
    rig.fill(35)
    rig.sync()
    rig.server.delete(2)
    rig.server.ask(36, LATER, 2)
    clock.now += days * DAY
    assert rig.ids() == set(range(1, 37)) - {2}


def test_recent_threads_beyond_the_first_page_are_checked_in_turn(rig, clock):
    for number in range(1, 31):
        rig.server.ask(number, clock.now - DAY + number, 2)
        rig.server.reply(number, 1000 + number, clock.now - DAY + number, 3)
    rig.sync()
    rig.server.delete(1, 1001)
    rig.server.delete(15, 1015)
    for _ in range(2):
        clock.now += 300
        rig.sync()
    assert len(rig.tables().answers) == 28


@pytest.mark.parametrize(("rig", "weeks"), [("forum", 12), ("repository", 0)], indirect=["rig"])
def test_how_soon_a_hidden_reply_in_an_old_thread_goes(rig, clock, weeks):
    rig.fill(3)
    rig.sync()
    for number in (1, 2, 3):
        rig.server.hide(number, 1000 + number)
    for _ in range(weeks):
        clock.now += 7 * DAY
        rig.sync()
    assert rig.fetch().answers.is_empty()


def test_force_finds_an_edit_that_no_listing_shows(rig):
    rig.fill(15)
    rig.sync()
    rig.server.edit(1, 1001, "edited", START + HOUR + 60)
    assert "edited" not in rig.fetch().answers["body"]
    assert rig.fetch(force=True).answers["body"][0] == "edited"


def test_posts_dated_in_the_future_hide_no_new_ones(rig, clock):
    rig.fill(15)
    for number in range(100, 112):  # more than a page of them
        rig.server.ask(number, clock.now + number * DAY, 2)
    rig.sync()
    for number in range(200, 225):
        rig.server.ask(number, LATER + number, 2)
    assert len(rig.ids()) == 15 + 12 + 25


def test_a_read_under_a_wrong_clock_blocks_no_later_one(rig, clock):
    rig.fill(15)
    rig.server.ask(100, clock.now + 999 * DAY, 2)
    clock.now += 1000 * DAY
    rig.sync()
    clock.now -= 1000 * DAY
    for number in range(200, 225):
        rig.server.ask(number, LATER + number, 2)
    rig.server.delete(1, 1001)
    assert len(rig.ids()) == 15 + 1 + 25
    assert len(rig.tables().answers) == 14


def test_a_fetch_broken_at_any_request_resumes_to_the_same_tables(rig):
    rig.fill(22)
    digest, requests = rig.sync(), len(rig.server.calls)
    unbroken = rig.tables()
    for served in range(requests):
        rig.start_afresh()
        rig.server.fail_after(served, Answer(b"Slow down", 429, {"Retry-After": 9999}))
        with pytest.raises(WhoknowsError, match="run again"):
            rig.sync()
        rig.server.mend()
        assert rig.sync() == digest
        assert len(rig.server.calls) <= requests - served + 8
    assert same(rig.tables(), unbroken)


def test_an_update_broken_at_any_request_resumes_to_the_same_tables(rig):
    for served in range(2):
        rig.start_afresh()
        rig.fill(6)
        rig.sync()
        rig.server.delete(2)
        rig.server.reply(1, 5000, LATER, 4)
        rig.server.fail_after(served, Answer(status=503))
        with pytest.raises(WhoknowsError, match="HTTP 503"):
            rig.sync()
        rig.server.mend()
        resumed = rig.fetch()
        rig.start_afresh()
        assert same(resumed, rig.fetch())


def test_people_posting_and_deleting_during_a_fetch_hide_no_thread(rig):
    rig.fill(40)

    def meanwhile(call):
        if len(rig.server.calls) == 5:
            rig.server.delete(40)
            rig.server.delete(39)
            rig.server.reply(5, 5000, LATER, 4)

    rig.server.fault = meanwhile
    assert set(rig.fetch().questions["id"]) >= {str(n) for n in range(1, 39)} - {"5"}
    community = rig.fetch()
    assert (len(community.questions), len(answers_to(community, 5))) == (38, 2)


@pytest.mark.parametrize(
    "fault",
    [
        Answer(status=500),
        Answer(status=403),
        Answer(status=404),
        Answer(b"<html>Back soon</html>"),
        Answer({}),
        Answer(b'{"items": [], "has_more": false}', cut_after=9),
    ],
)
@pytest.mark.parametrize("served", [0, 1])
def test_an_error_never_replaces_history_with_less(rig, fault, served):
    rig.fill(3)
    before = rig.fetch()
    rig.server.reply(1, 5000, LATER, 4)
    rig.server.delete(2)
    rig.server.fail_after(served, fault)
    with pytest.raises(WhoknowsError):
        rig.sync()
    assert set(rig.tables().answers["id"]) >= set(before.answers["id"])


def test_a_mass_deletion_takes_effect(rig):
    rig.fill(20)
    rig.sync()
    for number in range(1, 19):
        rig.server.delete(number)
    assert rig.ids() == {19, 20}


def test_a_listing_that_is_suddenly_empty_fails_the_read_and_deletes_nothing(site):
    site.fill(20)
    site.sync()
    site.server.questions.clear()
    with pytest.raises(Unavailable, match="--force download"):
        site.sync()
    assert len(site.stored_ids()) == 20
    assert site.ids(force=True) == set()


def test_the_system_and_deleted_users_own_nothing(rig):
    rig.server.ask(1, START, None)
    for answer_id, user in enumerate([None, -1, 3], 1000):
        rig.server.reply(1, answer_id, START + answer_id, user)
    community = rig.fetch()
    assert community.questions["asker_id"].to_list() == [None]
    assert community.answers["author_id"].to_list() == [None, None, "3"]
    assert community.people["id"].to_list() == ["3"]


@pytest.mark.parametrize("rig", ["forum", "repository"], indirect=True)
def test_a_bots_reply_is_kept_and_marked(rig):
    rig.server.ask(1, START, 2)
    rig.server.reply(1, 1001, START + 1, -2)
    rig.server.reply(1, 1002, START + 2, 3)
    assert rig.fetch().answers.select("author_id", "by_bot").rows() == [(None, True), ("3", False)]


def test_a_long_thread_comes_whole(rig):
    rig.fill(1)
    for answer_id in range(2000, 2070):
        rig.server.reply(1, answer_id, LATER, 4)  # all in one second
    assert len(rig.fetch().answers) == 71


def test_a_refused_first_call_leaves_nothing_behind(rig):
    rig.server.fail_after(0, Answer(status=404))
    with pytest.raises(WhoknowsError, match="Check the"):
        rig.sync()
    assert not rig.folder.exists()
