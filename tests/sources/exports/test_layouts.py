"""The ways in which helpdesks and forums lay out the same two threads."""

import json

import pytest

from tests.sources.samples import as_jsonl, load_files
from whoknows.errors import WhoknowsError

THREADS = [("Wood?", "ann", [("bob", "Oak")]), ("Glue?", "bob", [("cy", "PVA"), ("di", "Hide")])]

QUESTIONS = "id,title,author,created\n1,Wood?,ann,2024-01-01\n2,Glue?,bob,2024-01-02\n"
ANSWERS = """id,question_id,author,created,body
1,1,bob,2024-01-03,Oak
2,2,cy,2024-01-04,PVA
3,2,di,2024-01-05,Hide
"""
MESSAGES = """Ticket #,Subject,From,Sent At,Message,Assignee
A-12,Wood?,bob,2024-01-03,Oak,zed
A-12,Wood?,ann,2024-01-01,Help,zed
A-13,Glue?,bob,2024-01-02,Help,zed
A-13,Re: Glue?,cy,2024-01-04,PVA,zed
A-13,Re: Glue?,di,2024-01-05,Hide,zed
"""


def nested(number, title, asker, answers):
    replies = [
        {"id": place, "user": {"login": name}, "created_at": 1704300000 + place, "text": text}
        for place, (name, text) in enumerate(answers)
    ]
    asked = {"id": number, "title": title, "created_at": 1704100000 + number}
    return asked | {"user": {"login": asker}, "answers": replies}


LAYOUTS = {
    "apart, with ids that collide": {"questions.csv": QUESTIONS, "answers.csv": ANSWERS},
    "apart, with names that say nothing": {"b.csv": QUESTIONS, "a.csv": ANSWERS},
    "answers without ids": {
        "questions.csv": QUESTIONS,
        "answers.csv": ANSWERS.replace("id,", "row,", 1),
    },
    "answers numbered within their thread": {
        "questions.csv": QUESTIONS,
        "answers.csv": ANSWERS.replace("2,2,", "1,2,").replace("3,2,", "2,2,"),
    },
    "comments as the only replies": {
        "posts.csv": QUESTIONS,
        "comments.csv": ANSWERS.replace("question_id", "post_id"),
    },
    "among other tables": {
        "questions.csv": QUESTIONS,
        "answers.csv": ANSWERS,
        "comments.csv": "id,post_id,author,created,text\n1,1,zed,2024-01-06,Thanks\n",
        "categories.csv": "id,title,author,created\n1,General,zed,2023-01-01\n",
        "attachments.csv": "id,question_id,author,created\n7,1,zed,2024-01-06\n",
        "package.json": '{"name": "export"}',
    },
    "parts in folders": {"questions/year=2024/part-0.csv": QUESTIONS, "answers/1.csv": ANSWERS},
    "tickets with subtasks": {
        "tickets.csv": QUESTIONS.replace("id,", "id,parent,")
        .replace(",W", ",,W")
        .replace(",G", ",1,G"),
        "replies.csv": ANSWERS,
    },
    "a log named for people": {"messages_by_agent.csv": MESSAGES},
    "a log named for both kinds": {"QuestionsAndAnswers.csv": MESSAGES},
    "a log of messages": {"export.csv": MESSAGES},
    "a log named for its tickets": {"tickets.csv": MESSAGES},
    "a log exported twice": {"january.csv": MESSAGES, "all.csv": MESSAGES},
    "a log by days, newest first": {
        "log.csv": """id,thread,subject,from,date,message
5,B,,di,2024-01-03,Hide
4,B,,cy,2024-01-02,PVA
3,B,Glue?,bob,2024-01-02,Help
2,A,,bob,2024-01-01,Oak
1,A,Wood?,ann,2024-01-01,Help
"""
    },
    "a log with a thread whose first message is undated": {
        "log.csv": MESSAGES + "A-14,Lost?,cy,,Help,zed\nA-14,Lost?,di,2024-01-06,Found,zed\n"
    },
    "replies to replies": {
        "forum.csv": """id,parent_id,title,user,date,time,text
10,0,Wood?,ann,2024-01-01,10:00,
11,0,Glue?,bob,2024-01-01,11:00,
14,13,,di,2024-01-02,10:00,Hide
13,11,,cy,2024-01-02,09:00,PVA
12,10,,bob,2024-01-02,09:00,Oak
15,16,,zed,2024-01-02,09:00,A loop
16,15,,zed,2024-01-02,09:00,A loop
"""
    },
    "questions with an empty thread": {
        "forum.csv": """id,thread_id,title,user,date,text
10,,Wood?,ann,2024-01-01,
11,,Glue?,bob,2024-01-02,
12,10,,bob,2024-01-03,Oak
13,11,,cy,2024-01-04,PVA
14,11,,di,2024-01-05,Hide
15,9,,zed,2024-01-05,Lost
"""
    },
    "a type column, and ids that collide": {
        "forum.csv": """type,id,parent,title,user,date,text,internal
Question,1,,Wood?,ann,2024-01-01,,no
Question,2,,Glue?,bob,2024-01-02,,no
Answer,2,1,,bob,2024-01-03,Oak,no
Answer,1,2,,cy,2024-01-04,PVA,no
Answer,3,2,,di,2024-01-05,Hide,no
Answer,4,2,,zed,2024-01-05,Secret,yes
Comment,1,2,,zed,2024-01-05,Thanks,no
"""
    },
    "topics, whose text is their first post": {
        "topics.csv": QUESTIONS,
        "posts.csv": ANSWERS.replace("question_id", "topic_id")
        + "4,1,ann,2024-01-01,Help\n5,2,bob,2024-01-02,Help\n",
    },
    "a first post with its topic's id": {
        "topics.csv": QUESTIONS,
        "posts.csv": ANSWERS.replace("question_id", "topic_id").replace("1,1,bob", "4,1,bob")
        + "1,1,ann,2024-01-01,Help\n",
    },
    "an empty part": {"questions.csv": QUESTIONS, "answers/0.csv": ANSWERS, "answers/1.csv": ""},
    "topics that name no author": {
        "topics.csv": QUESTIONS.replace("author", "last_poster"),
        "posts.csv": ANSWERS.replace("question_id", "topic_id")
        + "4,1,ann,2024-01-01,Help\n5,2,bob,2024-01-02,Help\n",
    },
    "answers beside their questions": {
        "export.csv": """question_id,title,asker,created,answer_id,answered_by,answered_at,answer
1,Wood?,ann,2024-01-01,1,bob,2024-01-03,Oak
2,Glue?,bob,2024-01-02,2,cy,2024-01-04,PVA
2,Glue?,bob,2024-01-02,3,di,2024-01-05,Hide
"""
    },
    "comments beside their tickets": {
        "export.csv": """Ticket,Title,Asker,Created,Assignee,Comment by,Comment date,Comment
1,Wood?,ann,2024-01-01,zed,bob,2024-01-03,Oak
2,Glue?,bob,2024-01-02,zed,cy,2024-01-04,PVA
2,Glue?,bob,2024-01-02,zed,di,2024-01-05,Hide
"""
    },
    "answers inside their questions": {
        "export.jsonl": as_jsonl([nested(n, *thread) for n, thread in enumerate(THREADS)])
    },
    "one file a thread": {
        f"threads/{n}.json": json.dumps(nested(n, *thread)) for n, thread in enumerate(THREADS)
    },
}


def threads(community):
    answers = community.answers
    return [
        (title, asker, answers.filter(question_id=question).select("author_id", "body").rows())
        for question, title, asker in community.questions.select("id", "title", "asker_id").rows()
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_threads(layout):
    assert threads(load_files(LAYOUTS[layout])[0]) == THREADS


def test_a_first_post_gives_its_topic_a_body():
    community, summary = load_files(LAYOUTS["a first post with its topic's id"])
    assert community.questions["body"].to_list() == ["Help", None]
    assert summary.skipped == {}


def test_a_name_in_one_table_finds_its_id_in_another():
    questions = (
        "id,title,user_id,username,created\n1,Wood?,7,ann,2024-01-01\n2,Glue?,8,bob,2024-01-02\n"
    )
    community, _ = load_files({"questions.csv": questions, "answers.csv": ANSWERS})
    assert community.answers["author_id"].to_list() == ["8", "cy", "di"]


def test_a_login_in_a_reply_finds_its_id():
    thread = nested(1, "Wood?", "ann", [("bob", "Oak"), ("ann", "Thanks")])
    thread |= {"user": {"id": "U7", "login": "ann", "name": "Ann Lee"}}
    thread |= {"comments": thread.pop("answers")}
    community, _ = load_files({"issues.jsonl": as_jsonl([thread])})
    assert threads(community) == [("Wood?", "U7", [("bob", "Oak")])]
    assert community.comments.select("author_id", "body").rows() == [("U7", "Thanks")]


def test_people_votes_links_and_accepted_marks():
    community, _ = load_files(
        {
            "questions.csv": "id,title,user_id,created,url\n"
            "1,Wood?,7,2024-01-01,https://example.org/1\n2,Glue?,7,2024-01-02,javascript:x\n",
            "answers.csv": "id,question_id,user_id,created,is_accepted\n"
            "5,1,8,2024-01-03,FALSE\n6,1,-1,2024-01-04,TRUE\n",
            "users.csv": "id,name,email\n8,Bob,bob@example.org\n",
            "votes.csv": "Id,PostId,VoteTypeId,CreationDate\n1,5,3,2024-01-03\n",
        }
    )
    assert community.questions["accepted_answer_id"].to_list() == ["6", None]
    assert community.questions["url"].to_list() == ["https://example.org/1", None]
    assert community.answers["author_id"].to_list() == ["8", None]
    assert community.people.select("id", "name").rows() == [("7", None), ("8", "Bob")]
    assert [(post, kind, at.day) for post, kind, at in community.votes.rows()] == [("5", "down", 4)]


def test_a_table_keeps_its_own_links():
    files = {"a.csv": "id,title,created,url\n1,A,2024-01-01,https://a.org/t/1\n2,B,2024-01-02,\n"}
    links = load_files(files, url="https://b.org")[0].questions["url"]
    assert links.to_list() == ["https://a.org/t/1", "https://b.org/q/2"]


def test_a_name_is_one_person_however_it_is_encoded():
    answers = ANSWERS.replace("cy", "Zo\u00eb Wu").replace("di,", "Zoe\u0308\u00a0Wu,")
    assert load_files({"questions.csv": QUESTIONS, "answers.csv": answers})[1].answerers == 2


def test_a_setting_maps_the_other_names():
    files = {
        "questions.csv": QUESTIONS.replace("title,author", "Betreff,Kunde"),
        "answers.csv": ANSWERS.replace("author", "Bearbeiter"),
    }
    columns = {"title": "betreff", "author": ["Kunde", "Bearbeiter"]}
    assert threads(load_files(files, columns=columns)[0]) == THREADS
    with pytest.raises(WhoknowsError, match=r"Bearbeiter.*source\.columns\.author"):
        load_files(files)
    with pytest.raises(WhoknowsError, match="Did you mean Betreff"):
        load_files(files, columns=columns | {"title": "Betref"})


def test_questions_alone_load_with_a_note():
    _, summary = load_files({"questions.csv": QUESTIONS})
    assert (summary.questions, summary.answers) == (2, 0)
    assert "No answers were found" in summary.notes[0]


@pytest.mark.parametrize("name", ["answers.csv", "export.csv"])
def test_answers_alone_are_not_taken_for_threads(name):
    with pytest.raises(WhoknowsError, match="no question"):
        load_files({name: ANSWERS})


def test_a_column_of_authors_beside_their_ids_holds_their_names():
    posts = "id,thread_id,author_id,author,created,title\n1,1,7,Ann,2024-01-01,Wood?\n"
    community, _ = load_files({"export.csv": f"{posts}2,1,8,Bob,2024-01-02,\n"})
    assert community.people.select("id", "name").rows() == [("7", "Ann"), ("8", "Bob")]
