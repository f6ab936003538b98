"""A table that may have been misread is refused, with advice that works."""

import json
import re

import pytest

from tests.sources.samples import answerers, load_files
from whoknows.errors import WhoknowsError
from whoknows.sources.reading import DoubtfulReading

TICKET = {"id": 1, "subject": "Wood?", "created": "2024-01-13", "assignee": "Bob", "status": "done"}
NOTE = {"id": 5, "author": "Cy", "created": "2024-01-14", "text": "Use oak"}


def as_table(*rows):
    return "\n".join(",".join(map(str, row)) for row in [rows[0], *map(dict.values, rows)]) + "\n"


DOUBTFUL = {
    "comments.of.anyone.csv": (as_table(TICKET | {"Comment": "Use oak"}), "'Comment', which looks"),
    "numbered.csv": (as_table(TICKET | {"Reply 1": "Use oak"}), "'Reply 1', which looks"),
    "repeated.csv": (
        as_table(TICKET | {"Reply": "Use oak", "Reply ": "Or ash"}),
        "more than once",
    ),
    "nested.json": (json.dumps(TICKET | {"log": {"entries": [NOTE]}}), "'log.entries', which"),
    "titled.csv": (
        as_table(TICKET | {"title": "Carpenter"}),
        "two columns that could be the title",
    ),
    "nameless.csv": (
        as_table(TICKET, *(TICKET | {"id": n, "assignee": ""} for n in (2, 3))),
        "2 of 3 answers are by nobody",
    ),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_each_setting_that_a_refusal_offers_gets_past_it(name):
    content, message = DOUBTFUL[name]
    with pytest.raises(DoubtfulReading, match=message) as refusal:
        load_files({name: content})
    offered = re.findall(r'source\.(?:columns\.)?(\w+)="([^"]+)"', str(refusal.value))
    assert offered
    for setting, column in offered:
        settings = {"ignore": column} if setting == "ignore" else {"columns": {setting: column}}
        assert load_files({name: content}, **settings)[1].answerers == 1


def test_a_named_list_is_read_as_replies():
    files = {"a.json": json.dumps(TICKET | {"journal": [NOTE]})}
    community, _ = load_files(files, columns={"answer": "journal"})
    assert community.comments.select("author_id", "body").rows() == [("Cy", "Use oak")]


def test_answers_with_no_column_for_their_authors_are_not_passed_over():
    with pytest.raises(DoubtfulReading, match="'answer', which looks like replies"):
        load_files({"a.csv": "id,title,created,answer\n1,Wood?,2024-01-13,Use oak\n"})


def test_columns_about_replies_are_no_reason_for_doubt():
    about = {"comments": 3, "First response status": "Within SLA", "Last reply by": "Cy Wu"}
    table = as_table(TICKET | about | {"summary": "Wood?"})
    assert answerers(load_files({"a.csv": table})[0]) == {"Wood?": ["Bob"]}


def test_states_that_are_not_known_are_named():
    files = {"a.csv": as_table(TICKET | {"status": "Finalizada"})}
    _, summary = load_files(files)
    assert summary.answers == 0 and "Finalizada" in summary.notes[0]
    assert load_files(files, resolved=["Finalizada"])[1].answers == 1


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("last", ['Buy a 27"', "Buy one"])
def test_a_stray_quote_swallows_no_row(separator, last):
    table = f"""id,parent_id,author,created_at,title,body
1,,Ann,2024-01-13,Screen,No signal
2,1,Bob,2024-01-14,,"Reboot it
3,,Cy,2024-01-15,Monitor,Which?
4,3,Di,2024-01-16,,{last}
""".replace(",", separator)
    with pytest.raises(WhoknowsError, match=r"line 3: .*source\.quotes to none"):
        load_files({"a.tsv": table})
    community, _ = load_files({"a.tsv": table}, quotes="none")
    assert answerers(community) == {"Screen": ["Bob"], "Monitor": ["Di"]}


def test_nor_a_cell():
    with pytest.raises(WhoknowsError, match=r"line 2: .*swallows"):
        load_files({"a.tsv": 'id\tcreated\ttitle\tbody\n1\t2024-01-13\t"Screen\tIt is 27"\n'})


def test_the_first_rows_left_out_are_named():
    rows = [TICKET | {"id": n, "private": n > 1} for n in range(1, 7)]
    _, summary = load_files({"a.csv": as_table(*rows)})
    assert summary.skipped == {"private or hidden post": 5}
    assert summary.examples == {"private or hidden post": [f"a.csv, line {n}" for n in (3, 4, 5)]}


def test_a_folder_of_many_files_gives_one_summary():
    def name(number):
        return "".join("abcdefghij"[int(digit)] for digit in str(number))

    files = {f"{name(n)}-reply.json": json.dumps(TICKET | {"id": n}) for n in range(100)}
    files |= {f"{name(n)}.meta.json": '{"size": 1, "of": 2}' for n in range(100)}
    files |= {f"{name(n)}.png": "" for n in range(100)} | {"_old.csv": ""}
    _, summary = load_files(files)
    assert summary.answers == 100
    assert [note.partition(", such as")[0] for note in summary.notes] == [
        "Left out, as no posts were recognised there: 100 files (100 .json)",
        "Not opened, as their type holds no posts: 101 files (100 .png, 1 .csv)",
    ]
