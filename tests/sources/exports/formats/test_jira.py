import json

import pytest

from tests.sources.samples import answerers, as_jsonl, load_files, words
from whoknows.errors import WhoknowsError


def user(name):
    return name and {"name": name, "displayName": name.title()}


def comment(number, author, body="Try this.", **more):
    return {"id": number, "author": user(author), "created": "2024-01-14", "body": body, **more}


def issue(number, resolution="Fixed", assignee="bob", comments=(), **fields):
    status = ("Closed", "done") if resolution else ("Open", "new")
    return {
        "self": f"https://jira.example.org/jira/rest/api/2/issue/{number}",
        "key": f"POT-{number}",
        "fields": {
            "summary": f"Issue {number}",
            "created": "2024-01-13T08:00:00.000+0100",
            "resolutiondate": resolution and "2024-01-15T08:00:00.000+0100",
            "reporter": user("ann"),
            "assignee": user(assignee),
            "resolution": resolution and {"name": resolution},
            "status": {"name": status[0], "statusCategory": {"key": status[1]}},
            "project": {"key": "POT", "name": "Pottery"},
            "components": [{"name": "Wheels and kilns"}],
            "labels": ["heat"],
            "comment": {"comments": list(comments)},
            **fields,
        },
    }


ISSUES = [
    issue(1, comments=[comment(11, "cy"), comment(12, "ann")]),
    issue(2, "Won't Fix", comments=[comment(21, "cy")]),
    issue(3, None),
]
FORMS = {
    "lines": {"a.jsonl": as_jsonl(ISSUES)},
    "pages": {
        "0.json": json.dumps({"issues": ISSUES[:2]}),
        "1.json": json.dumps({"issues": ISSUES[2:]}),
    },
    "a file each": {f"{one['key']}/issue.json": json.dumps(one) for one in ISSUES},
}


def read(*issues, **settings):
    return load_files({"a.jsonl": as_jsonl(issues)}, **settings)


@pytest.mark.parametrize("form", FORMS)
def test_whoever_fixed_an_issue_answered_it(form):
    community, summary = load_files(FORMS[form])
    assert answerers(community, "id") == {"POT-1": ["Bob"], "POT-2": [], "POT-3": []}
    assert community.answers["created"][0].isoformat() == "2024-01-15T07:00:00+00:00"
    assert community.comments["author_id"].to_list() == ["cy", "ann", "cy"]
    assert community.questions["closed"].to_list() == [True, True, False]
    assert community.questions.select("tags", "category", "url").row(0) == (
        ["Wheels and kilns", "heat"],
        "Pottery",
        "https://jira.example.org/jira/browse/POT-1",
    )
    assert community.people["handle"].to_list() == ["ann", "bob", "cy"]
    assert (summary.kind, summary.notes) == ("tracker", [])


def test_settings_change_who_answered():
    by_replies = answerers(read(*ISSUES, answered_by="replies")[0], "id")
    assert by_replies == {"POT-1": ["Cy"], "POT-2": ["Cy"], "POT-3": []}
    refusing = answerers(read(*ISSUES, resolved="won't fix")[0], "id")
    assert refusing == {"POT-1": [], "POT-2": ["Bob"], "POT-3": []}


@pytest.mark.parametrize(("resolution", "assignee"), [("Fixed", None), (None, "bob")])
def test_replies_answer_where_few_issues_are_resolved_by_their_assignees(resolution, assignee):
    others = [issue(n, resolution, assignee, [comment(n, "cy")]) for n in range(2, 8)]
    assert set(read(issue(1), *others)[0].answers["author_id"]) == {"cy"}


@pytest.mark.parametrize(
    ("later", "names"), [(issue(1, None), []), (issue(1, assignee="di"), ["Di"])]
)
def test_the_latest_version_of_an_issue_counts(later, names):
    assert answerers(read(issue(1), later)[0], "id") == {"POT-1": names}


def test_what_is_restricted_stays_out():
    internal = [{"key": "sd.public.comment", "value": {"internal": True}}]
    comments = [
        comment(1, "cy", visibility={"type": "role", "value": "Developers"}),
        comment(2, "cy", jsdPublic=False),
        comment(3, "cy", properties=internal),
        comment(4, "di", jsdPublic=True),
        comment(5, "jenkins"),
    ]
    secret = issue(2, comments=[comment(6, "cy")], security={"name": "Staff"})
    community, summary = read(issue(1, comments=comments), secret)
    assert community.people["id"].to_list() == ["ann", "bob", "di"]
    assert community.questions["id"].to_list() == ["POT-1"]
    assert summary.examples["private or hidden post"] == ["id 1", "id 2", "id 3"]


def test_a_service_projects_unmarked_comments_lose_their_text():
    project = {"key": "POT", "projectTypeKey": "service_desk"}
    community, summary = read(issue(1, comments=[comment(1, "cy")], project=project))
    assert community.comments.select("author_id", "body").rows() == [("cy", None)]
    assert "internal notes" in summary.notes[0]


def test_markup_is_no_part_of_the_words():
    text = (
        "h2. Steps\n[~cy] see [the guide|https://a.org] !shot.png|thumbnail! [^log.txt]\n"
        "{code:java|title=A}fire(){code} {color:red}{{kiln}}{color} {quote}It failed{quote}"
    )
    community, _ = read(issue(1, description=text, comments=[comment(1, "cy", text)]))
    own = "Steps see the guide https://a.org fire() `kiln`"
    assert words(community.comments["body"]) == [own]
    assert words(community.questions["body"]) == [f"{own} It failed"]
    assert "@cy" in community.comments["body"][0]


def test_jira_clouds_documents_and_accounts():
    def node(kind, *content):
        return {"type": kind, "content": content}

    mention = {"type": "mention", "attrs": {"id": "712020:aa01", "text": "@Ann"}}
    quoted = node("blockquote", node("paragraph", {"type": "text", "text": "It failed"}))
    body = node("doc", quoted, node("paragraph", mention, {"type": "text", "text": "Fire it."}))
    account = {"accountId": "712020:bb02", "displayName": "bob@example.org"}
    one = issue(1, comments=[comment(1, "cy", body)])
    one["fields"]["assignee"] = account
    community, _ = read(one)
    assert words(community.comments["body"]) == ["Fire it."]
    page = "https://jira.example.org/jira/jira/people/712020:bb02"
    assert community.people.row(0) == ("712020:bb02", None, None, page)


CSV = """\
Summary,Issue key,Status,Resolution,Assignee,Reporter,Created,Resolved,Security Level,Comment
A,POT-1,Shipped,Done,bob,ann,13/Jan/24 8:00 AM,15/Jan/24 1:00 PM,,14/Jan/24 9:00 AM;cy;Oak; or ash
B,POT-2,Closed,Duplicate,bob,ann,13/Jan/24 8:00 AM,15/Jan/24 1:00 PM,,
C,POT-3,Closed,Done,di,ann,13/Jan/24 8:00 AM,15/Jan/24 1:00 PM,Staff,
D,POT-4,Open,Unresolved,bob,ann,13/Jan/24 8:00 AM,,,
"""


def test_a_csv_of_resolved_issues():
    community, _ = load_files({"Jira.csv": CSV})
    assert answerers(community) == {"A": ["bob"], "B": [], "D": []}
    assert community.comments.select("author_id", "body").rows() == [("cy", "Oak; or ash")]


def test_a_french_csv_keeps_its_secrets_and_its_months():
    header = "Résumé,Clé de ticket,État,Résolution,Personne assignée,Rapporteur,Création,Résolu,"
    text = f"{header}Niveau de sécurité,Commentaire\n" + CSV.partition("\n")[2]
    files = {"Jira.csv": text.replace("Jan", "févr.")}
    community, _ = load_files(files, columns={"id": "Clé de ticket", "title": "Résumé"})
    assert answerers(community) == {"A": ["bob"], "B": [], "D": []}
    assert community.comments["created"].dt.month().to_list() == [2]


def test_a_language_that_is_not_known_is_refused_with_the_settings_to_fill_in():
    text = "Тема,Ключ,Исполнитель,Создано\nПечь,POT-1,bob,13/янв/24 8:00 AM\n"
    with pytest.raises(WhoknowsError, match=r'id="Ключ", title="NAME".*one of: Тема'):
        load_files({"Jira.csv": text})
