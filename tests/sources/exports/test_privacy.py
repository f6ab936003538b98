"""What a table marks as private stays out, with all that hangs on it."""

import json

import pytest

from tests.sources.samples import answerers, load_files


def forum(columns, secret, public):
    """Two threads, of which the first has a `secret` question."""
    return f"""id,parent_id,author,created_at,title,{columns}
1,,Ann,2024-01-13,Secret,{secret}
2,1,Bob,2024-01-14,,{public}
3,,Cy,2024-01-15,Open,{public}
4,3,Di,2024-01-16,,{public}
"""


@pytest.mark.parametrize(
    ("columns", "secret", "public"),
    [
        ("hidden,private", "false,true", "false,false"),
        ("private,private", "no,yes", "no,no"),
        ("is_public,visibility", "true,staff", "true,public"),
        ("deleted_at,is_spam", ",1", ",0"),
        ("status,state", "open,confidential", "open,open"),
        ("visibility", "confidential", "Public"),
        ("visibility", "team-7", ""),
        ("visibility", "", "everyone"),
        ("public", "", "x"),
        ("public", "perhaps", "yes"),
        ("confidential", "TRUE", "FALSE"),
        ("Security level", "Staff", ""),
        ("privacy", "private", "public"),
        ("topic_is_private", "1", "0"),
        ("archetype", "private_message", "regular"),
        ("type", "Internal note", "Incident"),
    ],
)
def test_any_one_column_excludes_a_question_and_its_replies(columns, secret, public):
    community, _ = load_files({"a.csv": forum(columns, secret, public)})
    assert answerers(community) == {"Open": ["Di"]}
    assert community.people["id"].to_list() == ["Cy", "Di"]


def test_a_named_column_adds_to_the_usual_ones():
    files = {"a.csv": forum("Intern,private", "nein,true", "nein,false")}
    assert answerers(load_files(files, columns={"hidden": "Intern"})[0]) == {"Open": ["Di"]}


def test_replies_need_no_mark_where_only_questions_have_one():
    table = forum("visibility", "staff", "").replace("Open,", "Open,public")
    assert answerers(load_files({"a.csv": table})[0]) == {"Open": ["Di"]}


def test_a_reply_to_a_private_reply_is_private():
    table = forum("private", "no", "no") + "5,4,Ed,2024-01-17,,yes\n6,5,Flo,2024-01-18,,no\n"
    assert answerers(load_files({"a.csv": table})[0])["Open"] == ["Di"]


def test_so_it_is_in_nested_json():
    def post(number, name, **more):
        return {"id": number, "author": name, "created": "2024-01-13", "text": "Oak", **more}

    note = post(2, "Bob", visibility={"type": "role"}, replies=[post(3, "Cy")])
    question = post(1, "Ann", title="Open", replies=[note, post(4, "Di")])
    assert answerers(load_files({"a.json": json.dumps(question)})[0]) == {"Open": ["Di"]}


def test_a_later_export_withdraws_a_question():
    files = {"1.csv": forum("private", "no", "no"), "2.csv": forum("private", "yes", "no")}
    assert answerers(load_files(files)[0]) == {"Open": ["Di"]}


def test_a_private_category_hides_its_topics():
    categories = "id,name,read_restricted\n1,Staff,true\n2,Help,false\n"
    files = {"posts.csv": forum("category_id", "1", "2"), "categories.csv": categories}
    community, summary = load_files(files)
    assert answerers(community) == {"Open": ["Di"]}
    assert (community.questions["category"][0], summary.notes) == ("Help", [])


def test_a_private_reply_beside_its_ticket_hides_only_itself():
    table = """Ticket,Title,Created,Comment by,Comment,Comment is private
1,Open,2024-01-13,Di,Oak,no
1,Open,2024-01-13,Bob,Secret,yes
"""
    assert answerers(load_files({"a.csv": table})[0]) == {"Open": ["Di"]}


@pytest.mark.parametrize(
    ("cell", "name"),
    [("ann@example.org", None), ("Ann <ann@example.org>", "Ann"), ("Ann (ann@x.org)", "Ann")],
)
def test_a_mail_address_is_never_a_name(cell, name):
    for columns in ("author,x", "name,user_id", "username,user_id"):
        table = f"id,title,created,{columns}\n1,A,2024-01-13,{cell},7\n"
        person = load_files({"a.csv": table})[0].people.row(0, named=True)
        assert person["name"] == name and person["handle"] in (None, name)
