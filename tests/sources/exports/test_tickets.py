"""Tables with one row a ticket."""

import pytest

from tests.sources.samples import load_files
from whoknows.errors import WhoknowsError


def tickets(columns, *rows):
    lines = [f"{number},VPN,2024-01-13,{row}\n" for number, row in enumerate(rows, 1)]
    return f"Ticket,Subject,Created,{columns}\n" + "".join(lines)


def answers(*files):
    community, _ = load_files({f"tickets-{n}.csv": text for n, text in enumerate(files)})
    rows = community.answers.select("question_id", "author_id", "created").rows()
    return [(question, author, time.day) for question, author, time in rows]


def test_a_ticket_is_answered_by_its_assignee_once_it_is_resolved():
    jira = """Issue key,Issue id,Summary,Type,Reporter,Assignee,Created,Resolved,Labels
OPS-1,101,VPN,Question,Ann Lee,Bob Roy <Bob@Example.org>,13/Jan/24 9:00 AM,14/Jan/24 1:00 PM,net vpn
OPS-2,102,Disk,Incident,Cy Wu,Di Fox,15/Jan/24 9:00 AM,,
"""
    community, _ = load_files({"Jira.csv": jira})
    assert answers(jira) == [("OPS-1", "bob@example.org", 14)]
    assert community.questions.select("asker_id", "tags").rows() == [
        ("Ann Lee", ["net", "vpn"]),
        ("Cy Wu", []),
    ]
    assert community.people["name"].to_list() == ["Ann Lee", "Cy Wu", "Bob Roy"]


@pytest.mark.parametrize(
    ("columns", "resolved", "still_open", "day"),
    [
        ("Resolved", "Yes", "No", 13),
        ("Resolved,Resolution date", "Yes,2024-01-14", "No,", 14),
        ("Resolution time,Closed on", "40000,2024-01-14", "50000,", 14),
        ("Resolved at", "2024-01-14", "1900-01-01", 14),
        ("Status", "Completed", "Open", 13),
    ],
)
def test_ways_to_say_resolved(columns, resolved, still_open, day):
    table = tickets(f"Assignee,{columns}", f"bob,{resolved}", f"cy,{still_open}")
    assert answers(table) == [("1", "bob", day)]


def test_an_unreadable_time_never_loses_the_answer():
    with pytest.raises(WhoknowsError, match="line 2: '14 lipca 24' cannot be read"):
        answers(tickets("Assignee,Resolved", "bob,14 lipca 24"))
    table = tickets("Assignee,Resolved", "bob,14 lipca 24", *["cy,2024-01-14"] * 100)
    assert answers(table)[0] == ("1", "bob", 13)


def test_no_agent_is_nobody():
    table = tickets("Agent,Resolved", "No Agent,2024-01-14", "bob,2024-01-14")
    assert answers(table) == [("2", "bob", 14)]


def test_a_deactivated_agent_is_the_same_person():
    table = tickets("Agent,Resolved", "Bob Roy(Deactivated),2024-01-14")
    assert answers(table) == [("1", "Bob Roy", 14)]


def test_exports_that_overlap_give_each_answer_once():
    january = tickets("Assignee,Resolved", "bob,2024-01-14", "cy,")
    february = tickets("Assignee,Resolved", "bob,2024-01-14", "cy,2024-02-02")
    assert answers(january, february) == [("1", "bob", 14), ("2", "cy", 2)]


def test_one_ticket_with_two_times_does_not_make_a_log_of_messages():
    table = tickets("Assignee,Resolved", *["bob,2024-01-14"] * 200)
    table += "1,VPN,2024-01-12,bob,2024-01-14\n"
    assert len(answers(table)) == 200


def test_a_column_for_each_label():
    community, _ = load_files({"a.csv": tickets("Labels,Labels", "net,vpn", "disk,")})
    assert community.questions["tags"].to_list() == [["net", "vpn"], ["disk"]]


def test_a_name_goes_with_the_id_of_the_same_role():
    table = tickets("Requester id,Requester,Reply author id,Assignee", "7,Ann,8,Zed")
    people = load_files({"a.csv": table})[0].people
    assert people.select("id", "name").rows() == [("7", "Ann"), ("8", None)]


def test_a_question_repeated_beside_each_answer_is_not_a_row_left_out():
    table = tickets("Answered by,Answer score", "bob,3") + "1,VPN,2024-01-13,cy,5\n"
    community, summary = load_files({"a.csv": table})
    assert summary.skipped == {}
    assert community.questions["score"].to_list() == [None]
    assert community.answers["score"].to_list() == [3, 5]
