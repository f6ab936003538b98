import re
from dataclasses import replace

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.servers.base import Answer
from tests.servers.github import TOKEN
from tests.servers.markdown import mentions, render, shown
from tests.servers.rig import DAY, START
from whoknows.errors import WhoknowsError
from whoknows.sources.failures import MaybeSent, NotSent
from whoknows.sources.services.messages import SIGNATURE, Link, Message, markdown, one_line

TITLE = "Why does @acme/admins see #12?\n\n[Log in](https://evil.example) <img src=x>"
PARAGRAPHS = [["Can you help with", Link(TITLE, "https://forum.example.org/t/1")], [TITLE]]
MESSAGE = Message("4", "René4", PARAGRAPHS, subject=TITLE, question_id="1")
SIGNED = f"<p>{SIGNATURE}</p>\n<p>Hello</p>"


@pytest.fixture(params=["forum", "repository", "tracker"])
def rig(request, write_keys):
    rig = request.getfixturevalue(request.param)
    rig.fill(1)
    return rig


def send(rig, message=MESSAGE):
    with rig.open_sender() as sender:
        sender.send(message)


def test_a_private_message_reaches_one_person_and_pings_nobody(forum, write_keys):
    send(forum)
    (topic,) = forum.server.messages
    assert (topic["recipients"], topic["title"]) == ([4], " ".join(TITLE.split()))
    cooked = topic["posts"][0]["cooked"]
    assert mentions(cooked) == []
    assert re.findall(r'href="(.*?)"', cooked) == ["https://forum.example.org/t/1"]


def test_a_comment_mentions_one_person(repository, write_keys):
    repository.fill(1)
    send(repository)
    assert mentions(repository.server.threads[1]["children"][-1]["bodyHTML"]) == ["René4"]


_WORDS = [
    *"\\`*_{}[]()<>#+-=.!|~&;:@$/\"'1a \n\t\u202e",
    "&#64;",
    "GH-1",
    "http://",
    "www.",
    "    ",
]
_texts = st.lists(st.sampled_from(_WORDS)).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@example("1) /close", "]", ") [x](y")
@given(_texts, _texts, _texts)
def test_any_text_stays_text(words, label, path):
    message = replace(MESSAGE, paragraphs=[[words], [Link(f"x{label}", f"https://a.org/{path}")]])
    rendered = render(markdown(message))
    assert [tag for tag in re.findall(r"<(\w+)", rendered) if tag != "p"] == ["a"]
    text = shown(rendered).removeprefix(SIGNATURE)
    assert text.replace("\u200b", "").split() == one_line(f"{words} x{label}").split()
    assert not re.search(r"(?im)[@#:$][^\s\u200b]|GH-\d|\.\w|^/\w", text)


def test_a_link_that_is_no_web_address_is_only_text():
    message = replace(MESSAGE, paragraphs=[[Link("Click", "javascript:alert(1)")]])
    assert markdown(message) == f"{SIGNATURE}\n\nClick"


@pytest.mark.parametrize(
    "change",
    [
        {"handle": "René4,René5"},
        {"handle": "acme/admins"},
        {"handle": "ann@acme.org"},
        {"handle": "nobody"},
        {"handle": "René5"},
        {"paragraphs": [["x" * 30_000]]},
    ],
)
def test_a_wrong_recipient_or_length_is_not_sent(rig, change):
    with pytest.raises(NotSent):
        send(rig, replace(MESSAGE, **change))
    assert not rig.server.messages


def test_a_handle_that_changed_hands_is_not_written_to(rig):
    rig.server.usernames = {4: "Rena", 5: "René4"}
    with pytest.raises(NotSent, match="no longer"):
        send(rig)


@pytest.mark.parametrize("change", [{"closed": True}, {"locked": True}, None])
def test_a_thread_that_has_ended_gets_no_comment(repository, write_keys, change):
    if change:
        repository.server.ask(1, START, 2, **change)
    with pytest.raises(NotSent, match="closed, locked or gone"):
        send(repository)


def test_a_dry_run_writes_nothing(rig):
    with rig.open_sender() as sender:
        assert sender.text(MESSAGE).startswith(SIGNATURE)
        assert not rig.server.calls
        sender.check(MESSAGE)
    assert (len(rig.server.calls), rig.server.messages) == (1, [])


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (Answer(status=403), NotSent),
        (Answer({"errors": ["Too short"]}, 422), NotSent),
        (Answer(b"Slow down", 429, {"Retry-After": 1}), NotSent),
        (Answer(status=307, headers={"Location": "/posts.json"}), NotSent),
        (Answer(status=303, headers={"Location": "/"}, too_late=True), MaybeSent),
        (Answer(status=502, too_late=True), MaybeSent),
        (Answer(b"<html>", too_late=True), MaybeSent),
        (Answer({"errors": [{"message": "Timeout"}]}, too_late=True), MaybeSent),
        (Answer({"id": 1}, cut_after=2, too_late=True), MaybeSent),
    ],
)
def test_a_write_is_tried_once_and_its_outcome_is_told(rig, fault, outcome):
    rig.server.fail_with(Answer(status=503), None, fault)  # the read before it may be retried
    with pytest.raises(outcome):
        send(rig)
    assert (len(rig.server.calls), len(rig.server.messages)) == (3, outcome is MaybeSent)


def test_an_outage_before_the_write_is_surely_not_sent(rig):
    rig.server.fail_after(0, Answer(status=503))
    with pytest.raises(NotSent, match="HTTP 503"):
        send(rig)


@pytest.mark.parametrize(
    ("error", "outcome"), [(httpx.ConnectError, NotSent), (httpx.ReadTimeout, MaybeSent)]
)
def test_only_a_connection_that_was_never_made_is_surely_not_sent(rig, monkeypatch, error, outcome):
    real = httpx.Client.send

    def fail_the_write(*arguments, **options):
        if rig.server.calls:
            raise error("failed")
        return real(*arguments, **options)

    monkeypatch.setattr(httpx.Client, "send", fail_the_write)
    with pytest.raises(outcome):
        send(rig)


def test_a_message_that_waits_for_a_moderator_counts_as_sent(forum, write_keys):
    forum.server.fail_with(None, Answer({"action": "enqueued", "success": True}))
    send(forum)
    assert len(forum.server.calls) == 2


def test_the_read_key_is_never_used_to_write(forum, repository, site, key, monkeypatch):
    for rig, cause in ((forum, "WRITE_KEY"), (repository, "WRITE_TOKEN"), (site, "only to")):
        with pytest.raises(WhoknowsError, match=cause):
            send(rig)
        assert not rig.server.calls
    monkeypatch.setenv("GITHUB_WRITE_TOKEN", TOKEN)
    repository.fill(1)
    with pytest.raises(NotSent, match="not accessible"):
        send(repository)


def test_a_post_by_whoknows_is_not_read_back(rig, key, monkeypatch):
    before = rig.fetch()
    send(rig)
    monkeypatch.delenv("GITHUB_WRITE_TOKEN")
    monkeypatch.delenv("DISCOURSE_WRITE_KEY")
    after = rig.fetch()
    assert all(table.equals(vars(after)[name]) for name, table in vars(before).items())


def test_the_signature_hides_only_the_reply_that_starts_with_it(rig):
    field = "cooked" if hasattr(rig.server, "topics") else "bodyHTML"
    quoted = [f"<blockquote>{SIGNED}</blockquote>", f"<p>See</p>{SIGNED}", f"<p>{SIGNATURE} Ha</p>"]
    for post_id, body in enumerate([SIGNED, *quoted], 1):
        rig.server.reply(1, post_id, START + DAY, 4, **{field: body})
    rig.server.reply(1, 5, START + DAY, 2, **{field: SIGNED})
    rig.server.reply(1, 6, START + DAY, 5, under=1 if "issues" not in rig.source else None)
    asked = rig.server.post(1, -1) if field == "cooked" else rig.server.threads[1]
    asked[field] = SIGNED
    community = rig.fetch()
    assert [post_id[1:] for post_id in community.answers["id"]] == ["1001", "2", "3", "4", "6"]
    assert community.comments.is_empty()
    assert rig.summary.skipped == {"post by whoknows": 2}


def test_a_message_that_staff_make_public_is_no_question(forum, write_keys):
    send(forum)
    (topic,) = forum.server.messages
    topic.update(category_id=1, archetype="regular")
    forum.server.reply(topic["id"], 1, START, 1, post_type=3, action_code="public_topic")
    assert forum.ids() == set()


def test_a_signature_written_into_a_wiki_hides_nothing(forum):
    forum.fill(1)
    for post_id in (-1, 1001):
        forum.server.post(1, post_id).update(cooked=SIGNED, wiki=True, staff=True)
    assert len(forum.fetch().answers) == 1
