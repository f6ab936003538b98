"""The same three tickets from each help desk: resolved by Bob, still with Cy, and private."""

import json

import pytest

from tests.sources.samples import answerers, as_jsonl, load_files

DAY = "2024-01-13T08:00:00Z"
BOB, CY = {"id": 8, "name": "Bob"}, {"id": 9, "name": "Cy"}


def rows(common, *tickets):
    return [{**common, **ticket} for ticket in tickets]


def reference(name):
    return {"display_value": name, "value": "a" * 32, "link": "https://example.org/api"}


NOTES = [{"id": 1, "user_id": 9, "body": "Secret", "created_at": "2024-01-14T08:00:00Z"}]
EXPORTS = {
    "zendesk.csv": """ID,Status,Subject,Requester,Requested,Assignee,Solved
1,Solved,A,Ann,2024-01-13,Bob,2024-01-14
2,Hold,B,Ann,2024-01-13,Cy,2024-01-14
3,Deleted,Secret,Ann,2024-01-13,Cy,
""",
    "zendesk.json": as_jsonl(
        rows(
            {"raw_subject": "", "created_at": DAY, "url": "https://example.org/api/v2/1.json"},
            {"id": 1, "subject": "A", "status": "closed", "assignee": BOB},
            {"id": 2, "subject": "B", "status": "open", "assignee": CY}
            | {"comments": rows({"public": False}, *NOTES)},
            {"id": 3, "subject": "Secret", "status": "solved", "assignee": CY, "is_public": False},
        )
    ),
    "freshdesk.json": json.dumps(
        rows(
            {"requester_id": 7, "created_at": DAY, "responder_id": 9},
            {"id": 1, "subject": "A", "status": 5, "responder_id": 8, "responder_name": "Bob"},
            {"id": 2, "subject": "B", "status": 2, "stats": {"resolved_at": DAY}}
            | {"conversations": rows({"private": True}, *NOTES)},
            {"id": 3, "subject": "Secret", "status": 4, "spam": True},
        )
    ),
    "servicenow.csv": """\
Number,Opened,Short description,State,Assigned to,Resolved by,Closed by
INC1,2024-01-13,A,Closed Complete,Bob,,system
INC2,2024-01-13,B,Canceled,Cy,Cy,Cy
""",
    "servicenow.json": json.dumps(
        {
            "result": rows(
                {"opened_at": DAY, "assigned_to": reference("Cy"), "resolved_by": ""},
                {"number": "INC1", "short_description": "A", "state": "7"}
                | {"resolved_by": reference("Bob")},
                {"number": "INC2", "short_description": "B", "state": "3"},
            )
        }
    ),
    "bugzilla.csv": """Bug ID,Component,Assignee,Status,Resolution,Summary,Changed
1,Kilns,Bob,VERIFIED,FIXED,A,2024-01-13
2,Kilns,Cy,RESOLVED,WORKSFORME,B,2024-01-13
""",
    "bugzilla.json": json.dumps(
        {
            "bugs": rows(
                {"product": "Studio", "component": "Kilns", "creation_time": DAY, "groups": []}
                | {"status": "RESOLVED", "resolution": "FIXED", "assigned_to": "bob@example.org"},
                {"id": 1, "summary": "A", "assigned_to_detail": {"real_name": "Bob"}},
                {"id": 2, "summary": "B", "assigned_to": "nobody@example.org"},
                {"id": 3, "summary": "Secret", "groups": ["security"]},
            )
        }
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_only_the_resolver_of_a_resolved_ticket_answered(name):
    community, summary = load_files({name: EXPORTS[name]})
    assert answerers(community) == {"A": ["Bob"], "B": []}
    assert "Secret" not in str([table.rows() for table in vars(community).values()])
    assert community.questions["url"].null_count() == 2
    assert (summary.kind, summary.notes) == ("tracker", [])


def test_discourses_table_of_posts():
    posts = """id,topic_id,post_number,post_type,user_id,created_at,raw,score,like_count
1,7,1,1,1,2024-01-13,Wood?,90.5,0
2,7,2,1,2,2024-01-14,Oak,70.5,3
3,7,3,4,3,2024-01-15,A whisper,1.5,0
"""
    assert load_files({"a.csv": posts})[0].answers.select("body", "score").rows() == [("Oak", 3)]
