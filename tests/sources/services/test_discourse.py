import pytest

from tests.servers.base import Answer
from tests.servers.discourse import FORBIDDEN, NOT_FOUND, saved_topics
from tests.servers.rig import DAY, START, row
from whoknows.errors import WhoknowsError
from whoknows.sources.services import discourse
from whoknows.sources.services.service import Service


def test_accounts_for_every_post_of_saved_topics(forum, real_data):
    topics = list(saved_topics(real_data / "discourse-urho3d.tar.xz", limit=200))
    forum.server.topics = {topic["id"]: topic for topic in topics}
    community = forum.fetch()
    assert len(community.questions) == 200
    posts = 200 + len(community.answers) + sum(forum.summary.skipped.values())
    assert posts == sum(len(topic["posts"]) for topic in topics)
    solved = sum(bool(topic.get("accepted_answer")) for topic in topics)
    assert community.questions["accepted_answer_id"].count() == solved > 0


def test_what_counts_as_an_answer(forum):
    forum.fill(2)
    reply = forum.server.reply
    reply(1, 1, START + DAY, 2)
    reply(1, 2, START + DAY, 3, actions_summary=[{"id": 2, "count": 4}, {"id": 3}], score=99.5)
    reply(1, 3, START + DAY, 4, post_type=4)
    reply(1, 4, START + DAY, 4, post_type=3)
    reply(1, 5, START + DAY, 4, hidden=True)
    reply(2, 6, START + DAY, 2, accepted_answer=True)
    community = forum.fetch()
    assert community.answers.select("id", "score").rows()[2:] == [("p2", 4), ("p6", 0)]
    assert row(community.questions, 2)["accepted_answer_id"] == "p6"
    assert community.votes.is_empty()
    assert forum.summary.skipped == {
        "asker's own follow-up": 1,
        "deleted or hidden reply": 1,
        "staff note or moderation notice": 2,
    }


@pytest.mark.parametrize(
    ("cooked", "own"),
    [
        ('a<aside class="quote no-group">x<aside class="onebox">y</aside>z</aside>b', "ab"),
        ("a[quote=“ann”]x[quote]y[/quote]z[/quote]b[quote]never closed", "abnever closed"),
        ('<aside class="onebox">link</aside>', '<aside class="onebox">link</aside>'),
    ],
)
def test_quotes_are_taken_out(forum, cooked, own):
    forum.server.ask(1, START, 2)
    forum.server.reply(1, 1, START, 3, cooked=cooked)
    assert forum.fetch().answers["body"].item() == own


def test_old_pinned_topics_do_not_end_an_update(forum):
    forum.fill(35)
    for number in range(1, 32):
        forum.server.topics[number]["pinned"] = True
    forum.sync()
    forum.server.ask(99, START + 9 * DAY, 2)
    assert len(forum.fetch().questions) == 36


def test_a_listed_topic_that_is_not_served_is_kept_and_tried_again(forum):
    forum.fill(2)
    forum.sync()
    forum.server.reply(1, 1, START + DAY, 4)
    forum.server.fail_with(None, NOT_FOUND)
    assert len(forum.fetch().answers) == 2
    assert len(forum.fetch().answers) == 3


def test_staff_topics_stay_out_even_with_a_key(forum, monkeypatch):
    monkeypatch.setenv("DISCOURSE_API_KEY", "s3cret")
    monkeypatch.setenv("DISCOURSE_HOST", "127.0.0.1")
    forum.server.key, forum.server.restricted = "s3cret", {3}
    forum.fill(1)
    forum.server.ask(2, START, 2, category_id=3)
    forum.server.ask(3, START, 2, visible=False)
    forum.server.ask(4, START, 2, category_id=4)
    assert set(forum.fetch().questions["id"]) == {"1", "4"}
    assert forum.server.calls[0].headers["Api-Key"] == "s3cret"
    forum.server.restricted.add(4)
    assert set(forum.fetch().questions["id"]) == {"1"}


def test_a_key_that_cannot_tell_staff_categories_apart_is_refused(forum, monkeypatch):
    monkeypatch.setenv("DISCOURSE_API_KEY", "s3cret")
    monkeypatch.setenv("DISCOURSE_HOST", "127.0.0.1")
    forum.server.key = "s3cret"
    forum.fill(1)
    forum.server.fault = lambda call: FORBIDDEN if call.path == "/site.json" else None
    with pytest.raises(WhoknowsError, match="Read-only"):
        forum.sync()


def test_a_private_forum_in_a_folder(forum, monkeypatch):
    forum.server.key, forum.server.folder = "s3cret", "/help"
    forum.server.fault = lambda call: None if call.headers["Api-Key"] else FORBIDDEN
    forum.source += "/help/hot"
    forum.fill(1)
    with pytest.raises(WhoknowsError, match="private forum"):
        forum.sync()
    monkeypatch.setenv("DISCOURSE_API_KEY", "s3cret")
    monkeypatch.setenv("DISCOURSE_HOST", f"{forum.server.url}/help/")
    assert forum.fetch().questions["url"].item() == f"{forum.server.url}/help/t/1"


def test_a_key_goes_only_to_the_forum_it_is_for(forum, monkeypatch, caplog):
    monkeypatch.setenv("DISCOURSE_API_KEY", "s3cret")
    monkeypatch.setenv("DISCOURSE_HOST", "forum.example.org")
    forum.fill(1)
    forum.sync()
    assert not any(call.headers["Api-Key"] for call in forum.server.calls)
    assert "DISCOURSE_HOST" in caplog.text


def test_a_category_narrows_the_forum(forum):
    forum.source += "/c/support/1"
    forum.fill(2)
    forum.server.ask(3, START, 2, category_id=2)
    forum.sync()
    forum.server.topics[2]["category_id"] = 2
    assert forum.fetch().questions["id"].to_list() == ["1"]


def test_a_category_with_an_order_of_its_own_is_kept_up_with(forum):
    forum.source += "/c/support/1"
    forum.server.category_order = "created"
    forum.fill(65)
    forum.sync()
    forum.server.ask(99, START + 9 * DAY, 2)
    assert len(forum.fetch().questions) == 66


def test_tags_that_change_places_change_nothing(forum):
    forum.server.ask(1, START, 2, tags=["a", "b"])
    digest = forum.sync()
    forum.server.topics[1]["tags"].reverse()
    assert forum.sync() == digest


def test_a_deleted_topic_that_redirects_to_another_is_dropped(forum):
    forum.fill(2)
    forum.sync()
    forum.server.delete(1)
    moved = Answer(status=301, headers={"Location": "/t/2.json"})
    forum.server.fault = lambda call: moved if call.path == "/t/1.json" else None
    assert forum.fetch().questions["id"].to_list() == ["2"]


def test_a_site_that_is_no_forum_is_refused_quickly(forum, clock):
    forum.server.fail_after(0, Answer(b"<html></html>"))
    with pytest.raises(WhoknowsError, match="not what the API documents"):
        forum.sync()
    assert sum(clock.pauses) == 3


def test_only_a_remote_forum_is_paced():
    def pace(url):
        return discourse.access(Service("discourse", "forum", url, url)).pace

    assert pace("http://127.0.0.1:1") == 0
    assert 60 / pace("https://forum.example.org") < 200
