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
    posts = 200 + len(community.answers) + len(community.comments)
    posts += sum(forum.summary.skipped.values())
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
    assert community.comments.select("id", "author_id").rows() == [("p1", "2")]
    assert community.votes.is_empty()
    assert forum.summary.skipped == {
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


def test_old_pinned_topics_do_not_end_an_update(forum, short_pages):
    forum.fill(35)
    for number in range(1, 32):
        forum.server.topics[number]["pinned"] = True
    forum.sync()
    forum.server.ask(99, START + 9 * DAY, 2)
    assert len(forum.fetch().questions) == 36


def test_a_listed_topic_that_is_not_served_is_withdrawn_and_tried_again(forum):
    forum.fill(2)
    forum.sync()
    forum.server.reply(1, 1, START + DAY, 4)
    forum.server.fault = lambda call: NOT_FOUND if call.path == "/t/1.json" else None
    assert forum.ids() == {2}
    forum.server.mend()
    assert len(forum.fetch().answers) == 3


def test_a_forum_with_more_pages_than_it_allows_is_read_whole(forum, short_pages):
    forum.server.last_page = 1
    for number in range(1, 56):
        forum.server.ask(number, START + number * DAY, 2)
    assert len(forum.ids()) == 55


def test_a_topic_without_its_list_of_posts_is_left_out_and_counted(forum):
    forum.server.mega_topic_posts = 25
    forum.fill(2)
    for post_id in range(30):
        forum.server.reply(1, post_id, START + DAY, 4)
    assert forum.fetch().questions["id"].to_list() == ["2"]
    assert forum.summary.skipped == {"topic of 10,000 posts or more": 1}


def test_recent_topics_are_fetched_again_in_turn(forum, clock):
    for number in range(1, 7):
        forum.server.ask(number, clock.now - DAY, 2)
    forum.sync()
    for number in range(1, 7):
        forum.server.post(number, -number)["cooked"] = "redacted"
    for _ in range(3):
        clock.now += 300
        assert forum.calls() == 4
    assert set(forum.tables().questions["body"]) == {"redacted"}


def test_a_topic_has_its_category_and_is_pinned(forum):
    forum.fill(2)
    forum.sync()
    forum.server.topics[1]["pinned"] = True
    forum.server.topics[2]["category_id"] = 2
    rows = forum.fetch().questions.select("category", "pinned").rows()
    assert rows == [("Category 1", True), ("Category 2", False)]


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


def test_a_category_narrows_the_forum(forum):
    forum.source += "/c/support/1"
    forum.fill(2)
    forum.server.parents = {4: 1}
    forum.server.ask(3, START, 2, category_id=2)
    forum.server.ask(4, START + DAY, 2, category_id=4)
    forum.sync()
    forum.server.topics[2]["category_id"] = 2
    assert forum.ids() == {1, 4}


def test_a_category_with_a_view_and_an_order_of_its_own_is_kept_up_with(forum, short_pages):
    forum.source += "/c/support/1"
    forum.server.category_order, forum.server.category_view = "created", "top"
    forum.fill(25)
    forum.sync()
    forum.server.ask(99, START + 9 * DAY, 2)
    assert len(forum.fetch().questions) == 26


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
    def interval(url):
        return discourse.access(Service("discourse", "forum", url, url)).interval

    assert interval("http://127.0.0.1:1") == 0
    assert 60 / interval("https://forum.example.org") < 200
