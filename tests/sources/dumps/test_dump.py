from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.samples import POSTS, USERS, VOTES, as_xml, contents, expected, load_files
from whoknows.errors import WhoknowsError
from whoknows.sources.dumps import xml_rows

XML = as_xml()
DUMP = {"Posts.xml": XML, "Users.xml": as_xml(USERS, "users"), "Votes.xml": as_xml(VOTES, "votes")}


def test_a_dump_becomes_the_community_tables():
    community, summary = load_files(DUMP, url="https://qa.example.org/")
    assert community.questions.row(0, named=True) == {
        "id": "1",
        "asker_id": "7",
        "created": datetime(2024, 1, 13, 8, tzinfo=UTC),
        "updated": None,
        "title": "Which wood?",
        "body": "<p>For a café</p>",
        "tags": ["wood", "c++"],
        "category": None,
        "pinned": None,
        "score": None,
        "accepted_answer_id": None,
        "closed": False,
        "url": "https://qa.example.org/q/1",
    }
    assert community.answers.select("id", "question_id", "author_id").rows() == [
        ("3", "1", "8"),
        ("4", "2", "9"),
        ("5", "2", None),
    ]
    assert community.people.select("id", "name").rows() == [("7", None), ("8", "Ada"), ("9", None)]
    assert community.people["url"][1] == "https://qa.example.org/users/8"
    assert community.votes.rows() == [("3", "up", datetime(2024, 1, 15, tzinfo=UTC))]
    assert (summary.questions, summary.answers, summary.answerers) == (2, 3, 2)


@pytest.mark.parametrize(
    "content",
    [
        XML.encode("utf-8-sig"),
        XML.replace("utf-8", "utf-16").replace("oak", "o&#x0E;ak").encode("utf-16"),
        XML.replace("utf-8", "utf-16").encode("utf-16-le"),
        XML.replace("utf-8", "iso-8859-1").encode("iso-8859-1"),
        XML.replace("oak", "o&#x0;a&#27;&#xFFFF;&#xD83D;k"),
        XML.replace("<posts>", "<!--\n a licence, <row Id='9'/>\n-->\n<posts>"),
        XML.replace("&lt;wood&gt;&lt;c++&gt;", "|wood|c++|"),
        XML.replace("\n", "\r\n"),
        as_xml(POSTS[::-1]),
    ],
    ids=lambda content: "",
)
def test_every_form_of_a_dump_gives_the_same_tables(content):
    assert contents(load_files({"Posts.xml": content})[0]) == expected()


def test_a_comment_belongs_to_the_question_above_its_post():
    comment = {"CreationDate": "2024-02-04T00:00:00", "UserId": "5", "Text": "Why?"}
    comments = [
        comment | {"Id": "1", "PostId": "1"},
        comment | {"Id": "2", "PostId": "4", "UserId": "-1"},
        comment | {"Id": "3", "PostId": "11"},
    ]
    deleted = POSTS[0] | {"Id": "11", "DeletionDate": "2024-03-01T00:00:00"}
    files = {"Comments.xml": as_xml(comments, "comments"), "Posts.xml": as_xml([*POSTS, deleted])}
    community, _ = load_files(files)
    assert community.comments.drop("created").rows() == [
        ("1", "1", "5", "Why?"),
        ("2", "2", None, "Why?"),
    ]
    assert "5" in community.people["id"]


@pytest.mark.parametrize("chunk", [1, 5, 64])
def test_chunks_may_end_anywhere(monkeypatch, chunk):
    whole = expected()
    monkeypatch.setattr(xml_rows, "CHUNK", chunk)
    monkeypatch.setattr(xml_rows, "BATCH_BYTES", 300)
    assert contents(load_files({"Posts.xml": XML.replace("oak", "o&#x0E;ak")})[0]) == whole


def test_rows_left_out_are_counted_by_reason():
    answer = POSTS[0]
    extra = [
        {},
        answer | {"Id": "10", "PostTypeId": "5"},
        answer | {"Id": "11", "DeletionDate": "2024-03-01T00:00:00"},
        answer | {"Id": "12", "ParentId": "404"},
        answer | {"Id": "13", "CreationDate": "soon"},
        answer | {"Id": "14", "OwnerUserId": "-1"},
        POSTS[1] | {"Id": "1000000001", "OwnerUserId": "-1"},
    ]
    community, summary = load_files({"Posts.xml": as_xml(POSTS + extra)})
    assert summary.skipped == {
        "answer without its question": 1,
        "deleted or hidden post": 1,
        "empty row": 1,
        "neither question nor answer": 1,
        "no readable time": 1,
        "planted post": 1,
    }
    assert community.answers.filter(id="14")["author_id"].to_list() == [None]


@given(st.integers(0, len(XML) - 1))
def test_a_cut_off_file_is_an_error(length):
    with pytest.raises(WhoknowsError, match="cut off"):
        load_files({"Posts.xml": XML[:length]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE posts [<!ENTITY a "b">]><posts><row Id="&a;"/></posts>', "never expanded"),
        ("<html><body/></html>", "not part of a Stack Exchange dump"),
        ("<badges><row/></badges>", "its root is <badges>"),
        ("<posts>" + "<row>" * 5000, "nested"),
        ("<posts/>", "no question"),
    ],
    ids=["entity", "html", "badges", "nested", "empty"],
)
def test_other_xml_is_refused(content, message):
    with pytest.raises(WhoknowsError, match=message):
        load_files({"Posts.xml": content})


@pytest.mark.parametrize("megabytes", [10.2, 30])
def test_a_huge_post_is_refused(megabytes):
    with pytest.raises(WhoknowsError, match="limit of 10 MB"):
        load_files({"Posts.xml": XML.replace("oak", "x" * int(megabytes * 1e6))})


def test_two_dumps_are_never_mixed():
    with pytest.raises(WhoknowsError, match="two dumps"):
        load_files({"a/Posts.xml": XML, "b/Posts.xml": XML})
