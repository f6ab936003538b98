"""Only what is public comes in, and what stops being public is gone after the next read."""

import pytest

from tests.servers.discourse import FORBIDDEN
from tests.servers.rig import DAY, START
from whoknows.errors import WhoknowsError


@pytest.fixture(params=["current", "lazy", "old"])
def version(request, forum):
    forum.server.lazy_categories = request.param == "lazy"
    forum.server.is_old = request.param == "old"


@pytest.fixture(params=["anonymous", "with a key"])
def anyone(request, version, short_pages):
    if request.param == "with a key":
        request.getfixturevalue("key")


def fill(forum):
    """Topics 1 to 3 are in category 2, and lie beyond the first page."""
    forum.fill(36)
    for number in (1, 2, 3):
        forum.server.topics[number]["category_id"] = 2
    assert len(forum.ids()) == 36


def test_a_key_lets_in_only_categories_known_to_be_public(forum, key, version):
    server = forum.server
    server.restricted, server.parents = {3, 5}, {4: 3, 5: 1, 6: 1}
    for category in (1, 3, 4, 5, 6, 99):  # the forum says nothing of the last
        server.ask(category, START, 2, category_id=category)
    server.ask(7, START, 2, visible=False)
    server.ask(8, START, 2, category_id=None, archetype="private_message")
    assert forum.ids() == {1, 6}
    assert {call.path for call in server.calls if "/t/" in call.path} == {"/t/1.json", "/t/6.json"}


def test_a_category_that_is_restricted_goes_at_once_and_comes_back(forum, anyone):
    fill(forum)
    forum.server.restricted = {2}
    assert forum.ids() == set(range(4, 37))
    forum.server.restricted = set()
    assert len(forum.ids()) == 36


def test_a_whole_forum_can_be_withdrawn(forum, anyone):
    fill(forum)
    forum.server.restricted = {1, 2}
    assert forum.ids() == set()


def test_a_category_goes_with_its_parent(forum, anyone):
    forum.server.parents = {2: 7}
    fill(forum)
    forum.server.restricted = {7}
    assert forum.ids() == set(range(4, 37))


def test_a_deleted_category_goes_at_once(forum, anyone):
    fill(forum)
    forum.server.deleted_categories = {2}
    for number in (1, 2, 3):
        forum.server.delete(number)
    assert forum.ids() == set(range(4, 37))


@pytest.mark.parametrize(
    "change",
    [{"category_id": 9}, {"visible": False}, {"category_id": None, "archetype": "private_message"}],
    ids=["moved", "unlisted", "made a message"],
)
def test_an_old_topic_that_leaves_public_view_goes_at_once(forum, anyone, change):
    forum.server.restricted = {9}
    fill(forum)
    forum.server.topics[2].update(change)
    assert forum.ids() == set(range(1, 37)) - {2}


def test_neither_a_new_topic_nor_a_moved_one_hides_a_withdrawal(forum, short_pages):
    forum.server.restricted = {9}
    fill(forum)
    forum.server.topics[2]["category_id"] = 9
    forum.server.ask(40, START + 9 * DAY, 2, category_id=2)
    assert 2 not in forum.ids()
    forum.server.topics[3]["category_id"] = 9
    forum.server.topics[4]["category_id"] = 2
    assert forum.ids() == set(range(1, 37)) - {2, 3} | {40}


def test_a_count_that_lags_sets_off_no_search(forum):
    forum.server.is_old = True
    fill(forum)
    forum.server.cached_counts = forum.server.counts()
    forum.server.ask(40, START + 9 * DAY, 2)
    forum.calls()
    assert not any(call.get("topic_ids") for call in forum.server.calls)


def test_a_restricted_category_goes_even_if_the_read_then_fails(forum, key):
    fill(forum)
    forum.server.restricted = {2}
    forum.server.fail_after(1, FORBIDDEN)
    with pytest.raises(WhoknowsError):
        forum.sync()
    assert forum.stored_ids() == set(range(4, 37))


def test_a_muted_category_is_not_taken_for_withdrawn(forum, short_pages):
    fill(forum)
    forum.server.muted = {2}
    assert len(forum.ids(recheck_days=0)) == 36


def test_the_category_in_the_url_is_no_exception(forum, anyone):
    forum.source += "/c/support/1"
    forum.fill(12)
    forum.sync()
    forum.server.restricted = {1}
    with pytest.raises(WhoknowsError, match=r"restricted_categories|private forum"):
        forum.sync()
    assert forum.stored_ids() == set()


def test_a_setting_lets_a_restricted_category_in(forum, key, version):
    forum.server.restricted, forum.server.parents = {2, 3}, {3: 2}
    for category in (1, 2, 3):
        forum.server.ask(category, START, 2, category_id=category)
    assert forum.ids(restricted_categories=[2]) == {1, 2}
    assert forum.ids() == {1}


def test_a_key_that_cannot_tell_staff_categories_apart_is_refused(forum, key):
    forum.fill(1)
    forum.server.fault = lambda call: None if call.path == "/latest.json" else FORBIDDEN
    with pytest.raises(WhoknowsError, match="Read-only"):
        forum.sync()


def test_a_key_goes_only_to_the_forum_it_is_for(forum, key, monkeypatch, caplog):
    monkeypatch.setenv("DISCOURSE_HOST", "forum.example.org")
    forum.fill(1)
    forum.sync()
    assert not any(call.headers["Api-Key"] for call in forum.server.calls)
    assert "DISCOURSE_HOST" in caplog.text
