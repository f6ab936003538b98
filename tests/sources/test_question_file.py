from datetime import UTC, datetime

import pytest

from tests.sources.samples import save
from whoknows.community import QUESTIONS
from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.question_file import read_questions

FORMS = {
    "a.csv": 'To route\nID;Title;Body;Tags;Asker ID;Created\nb;Wood?;Oak;"x, y z";7.0;13.01.2024\n'
    "\nA-1;Glue?;;;;\nb;Again;;;;\n",
    "a.jsonl": '{"id": "b", "title": "Wood?", "body": "Oak", "tags": ["x", "y z"], "asker_id": 7,'
    ' "created": "2024-01-13"}\n{"id": "A-1", "title": "Glue?"}\n{"id": "b", "title": "Again"}',
}


def read(folder, name, content):
    return read_questions(save(folder, {name: content}) / name, SourceSettings())


@pytest.mark.parametrize("name", FORMS)
def test_every_row_comes_back_in_order(tmp_path, name):
    questions = read(tmp_path, name, FORMS[name])
    assert questions.schema == QUESTIONS
    assert questions.select("id", "title", "body", "tags", "asker_id", "created").rows() == [
        ("b", "Wood?", "Oak", ["x", "y z"], "7", datetime(2024, 1, 13, tzinfo=UTC)),
        ("A-1", "Glue?", None, [], None, None),
        ("b", "Again", None, [], None, None),
    ]


@pytest.mark.parametrize("created", ["", ",Created"])
def test_jiras_issues_are_routed_with_or_without_their_times(tmp_path, created):
    table = f"Summary,Issue key{created}\nWood?,POT-1{created and ',13/Jan/24 8:00 AM'}\n"
    assert read(tmp_path, "Jira.csv", table).select("id", "title").rows() == [("POT-1", "Wood?")]


def test_json_is_utf_8_whatever_the_history_was(tmp_path):
    save(tmp_path, {"a.jsonl": '{"id": 1, "title": "Café?"}'})
    assert read_questions(tmp_path, SourceSettings(encoding="cp1252"))["title"][0] == "Café?"


@pytest.mark.parametrize(("name", "content"), [("a.csv", "id,title\n"), ("a.jsonl", "")])
def test_a_file_may_have_no_questions(tmp_path, name, content):
    assert read(tmp_path, name, content).shape == (0, len(QUESTIONS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,title\n1,Wood?\n,Glue?\n", "line 3: the question needs an id"),
        ("a.csv", "id,title\n1,\n", "line 2: the question needs a title"),
        ("a.csv", "id,title,created\n1,Wood?,soon\n", "line 2: 'soon'"),
        ("a.csv", "id,text_de\n1,Holz?\n", r"source\.columns\.title"),
        ("a.csv", "1,Wood?\n2,Glue?\n", "no column for the questions' ids"),
        ("a.xlsx", "PK", "not a workbook"),
        ("a.jsonl", '{"id": 1, "title": "Wood?"}\n"Glue?"\n', "not questions"),
        ("a.jsonl", '{"id": 1, "title": "Wood?"}\n{"other": 2}\n', "line 2"),
    ],
)
def test_no_row_is_lost_in_silence(tmp_path, name, content, message):
    with pytest.raises(WhoknowsError, match=message):
        read(tmp_path, name, content)
