import json

import pytest

from tests.sources.samples import answerers, load, load_files, save, words
from tests.sources.test_archives import as_zip
from whoknows.errors import WhoknowsError


def message(number, user, text, thread=None, **more):
    in_thread = {"thread_ts": f"170000000{thread}.000000"} if thread else {}
    moment = f"170000000{number}.000000"
    return {"type": "message", "ts": moment, "user": user, "text": text, **in_thread, **more}


def thread(question):
    return json.dumps([message(1, "U1", question, 1), message(2, "U2", "Oak", 1)])


USERS = [
    {"id": "U1", "name": "ann", "real_name": "Ann Lee", "is_bot": False},
    {"id": "U2", "name": "bob", "profile": {"real_name": "Bob Roy"}, "is_bot": False},
    {"id": "U3", "name": "helper", "real_name": "Helper", "is_bot": True},
]
SLACK = {
    "_help/2023-11-14.json": thread("Which wood?"),
    "hr/2023-11-14.json": thread("Secret"),
    "unlisted/2023-11-14.json": thread("Secret"),
    "D0123456789/2023-11-14.json": thread("Secret"),
    "mpdm-ann--bob-1/2023-11-14.json": thread("Secret"),
    "channels.json": json.dumps([{"id": "C1", "name": "_help", "created": 1}]),
    "groups.json": json.dumps([{"id": "G1", "name": "hr", "created": 1}]),
    "users.json": json.dumps(USERS),
}


@pytest.mark.parametrize("files", [SLACK, {"export.zip": as_zip(SLACK)}], ids=["folder", "zip"])
def test_only_slacks_public_channels_are_read(files):
    community, summary = load_files(files)
    assert answerers(community) == {"Which wood?": ["Bob Roy"]}
    assert community.questions.select("tags", "category").rows() == [(["_help"], "_help")]
    assert summary.skipped == {"in a private channel or a direct message": 8}
    assert "hr" not in str(summary.examples)


def test_one_slack_channel_takes_the_lists_beside_it(tmp_path):
    save(tmp_path, SLACK)
    assert answerers(load(tmp_path / "_help")[0]) == {"Which wood?": ["Bob Roy"]}
    with pytest.raises(WhoknowsError, match="private channel"):
        load(tmp_path / "hr")


def test_slacks_markup_and_bots():
    messages = [
        message(
            1, "U1", "<!here> Hi :wave:\nIs <https://a.org|oak> &amp; ash *good*, <@U2>\nBye", 1
        ),
        message(2, "U2", "&gt; Is oak good\n<@U1> see <#C1|help>", 1),
        message(3, "U3", "Have you tried search?", 1),
        message(4, None, "Build passed", subtype="bot_message"),
        message(5, None, "Form: Which glue?", 5, subtype="bot_message"),
        message(6, "U2", "PVA", 5),
    ]
    community, summary = load_files(SLACK | {"_help/2023-11-14.json": json.dumps(messages)})
    assert answerers(community) == {
        "Hi Is oak & ash good,": ["Bob Roy"],
        "Form: Which glue?": ["Bob Roy"],
    }
    assert words(community.answers["body"]) == ["see #help", "PVA"]
    assert "@ann" in community.answers["body"][0]
    assert summary.skipped["written by a bot"] == 2


def said(number, name, content="<p>Oak</p>", **more):
    return {"id": number, "sender_full_name": name, "timestamp": 1700000000 + number} | {
        "content": content,
        **more,
    }


def test_a_zulip_topic_is_one_question_before_and_after_it_is_resolved():
    quote = (
        '<p><span class="user-mention silent">Ann</span> <a href="#n">said</a>:</p>\n'
        "<blockquote><p>Which?</p></blockquote>"
        '<span class="katex"><span class="katex-mathml"><math><mi>x</mi><annotation>\\alpha'
        '</annotation></math></span><span class="katex-html"><span>α</span></span></span> is '
        '<pre><span class="n">Nat</span><span class="bp">.</span><span class="n">succ</span></pre>'
    )
    files = {
        "7-help/_wood.2Ejs.json": [said(1, "Notification Bot"), said(2, "Ann")],
        "7-help/.E2.9C.94.20_wood.2Ejs.json": [said(2, "Ann"), said(3, "Bob", quote)],
        "7-help/stream.20events.json": [said(4, "Bob")],
        "stream_index.json": {"streams": {}},
    }
    community, summary = load_files({name: json.dumps(value) for name, value in files.items()})
    assert community.questions.select("id", "title", "asker_id", "closed", "category").rows() == [
        ("2", "_wood.js", "Ann", True, "help")
    ]
    assert words(community.answers["body"]) == ["\\alpha is Nat.succ"]
    assert summary.notes == []


def test_zulips_api_without_direct_messages():
    public = {"type": "stream", "stream_id": 7, "display_recipient": "help", "subject": "Wood?"}
    direct = {"type": "private", "display_recipient": [{"id": 1}], "subject": "Secret"}
    messages = [said(1, "Ann", **public), said(2, "Bob", **public), said(3, "Cy", **direct)]
    community, _ = load_files({"a.json": json.dumps({"messages": messages})})
    assert answerers(community) == {"Wood?": ["Bob"]}


def test_an_organisations_export_without_private_channels():
    realm = {
        "zerver_stream": [
            {"id": 1, "name": "help", "invite_only": False},
            {"id": 2, "name": "hr", "invite_only": True},
        ],
        "zerver_recipient": [
            {"id": 11, "type": 2, "type_id": 1},
            {"id": 12, "type": 2, "type_id": 2},
            {"id": 13, "type": 1, "type_id": 1},
        ],
        "zerver_userprofile": [{"id": 1, "full_name": "Ann"}, {"id": 2, "full_name": "Bob"}],
    }
    messages = [
        {"id": 10 * to + by, "sender": by, "recipient": to, "date_sent": 1.7e9 + by, "subject": to}
        for to in (11, 12, 13)
        for by in (1, 2)
    ]
    files = {"messages-000001.json": {"zerver_message": messages}, "realm.json": realm}
    community, _ = load_files({name: json.dumps(value) for name, value in files.items()})
    assert answerers(community) == {"11": ["Bob"]}
    assert community.questions["category"].to_list() == ["help"]


def topic(number, category, **more):
    def post(place, name, **more):
        written = {"id": 10 * number + place, "post_number": place, "cooked": "<p>Oak</p>"}
        by = {"user_id": place, "username": name, "created_at": f"2024-01-1{place}T08:00:00Z"}
        return written | by | more

    posts = [post(1, "ann"), post(2, "bob", accepted_answer=True), post(3, "cy", post_type=4)]
    about = {"id": number, "title": f"Topic {number}", "category_id": category, "pinned": True}
    return json.dumps(about | {"post_stream": {"posts": posts}} | more)


def test_saved_discourse_topics_without_whispers_messages_or_restricted_categories():
    categories = [
        {"id": 1, "name": "Help", "read_restricted": False},
        {"id": 2, "name": "Staff", "read_restricted": True},
    ]
    files = {"1.json": topic(1, 1), "2.json": topic(2, 2), "4.json": topic(4, 9)}
    files |= {"3.json": topic(3, None, archetype="private_message")}
    community, _ = load_files(files | {"site.json": json.dumps({"categories": categories})})
    assert answerers(community) == {"Topic 1": ["bob"]}
    assert community.questions.select("category", "pinned", "accepted_answer_id").rows() == [
        ("Help", True, "p12")
    ]
