import json

from tests.sources.samples import answerers, load_files, words
from whoknows.sources.services.messages import SIGNATURE


def issue(number, repository="pots/studio", **more):
    return {
        "html_url": f"https://github.com/{repository}/issues/{number}",
        "number": number,
        "title": f"Issue {number}",
        "user": {"login": "ann"},
        "state": "open",
        "comments": 1,
        "created_at": "2024-01-13T08:00:00Z",
        **more,
    }


def comment(number, login, body="Oil it.", kind="User"):
    return {
        "id": f"{number}{login}",
        "issue_url": f"https://api.github.com/repos/pots/studio/issues/{number}",
        "user": {"login": login, "type": kind},
        "created_at": "2024-01-14T08:00:00Z",
        "body": body,
    }


def test_comments_are_saved_beside_the_issues():
    issues = [issue(1), issue(2, pull_request={"url": "x"}), issue(3, user={"login": "scan[bot]"})]
    comments = [
        comment(1, "bob", "> It sticks\n@ann try\n```python\noil()\n```"),
        comment(1, "triage", kind="Bot"),
        comment(1, "di", f"{SIGNATURE}\n\n@bob could you look?"),
        comment(2, "cy"),
    ]
    # As `gh api --paginate --slurp` writes them: a list of pages.
    files = {"issues.json": json.dumps([issues]), "comments.json": json.dumps(comments)}
    community, summary = load_files(files)
    assert answerers(community, "id") == {"1": ["bob"]}
    assert words(community.answers["body"]) == ["try oil()"]
    assert community.people["url"].to_list() == ["https://github.com/ann", "https://github.com/bob"]
    assert (summary.kind, summary.notes) == ("forum", [])


def test_every_assignee_of_a_completed_issue_answered_it():
    closed = {"state": "closed", "assignees": [{"login": "bob"}, {"login": "cy"}]}
    issues = [issue(1, **closed), issue(2, **closed, state_reason="not_planned")]
    community, summary = load_files({"issues.json": json.dumps(issues)})
    assert answerers(community, "id") == {"1": ["bob", "cy"], "2": []}
    assert "does not hold them" in summary.notes[0]


def test_the_numbers_of_two_repositories_do_not_collide():
    community, _ = load_files({"a.json": json.dumps([issue(1), issue(1, "pots/shop")])})
    assert community.questions.select("id", "category").rows() == [
        ("pots/shop#1", "pots/shop"),
        ("pots/studio#1", "pots/studio"),
    ]
