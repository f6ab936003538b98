import json
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl
import pytest

from whoknows.community import SCHEMAS, conform, text_hash
from whoknows.errors import WhoknowsError
from whoknows.history import COLUMNS_READ
from whoknows.sources.batch import Batch
from whoknows.storage import table_writing
from whoknows.storage.parts import Part
from whoknows.storage.table_writing import write_tables


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def batch(skipped=(), notes=(), **tables):
    frames = {name: conform(pl.from_dicts(rows), SCHEMAS[name]) for name, rows in tables.items()}
    return Batch(**frames, skipped=Counter(skipped), notes=notes)


BATCHES = [
    batch(
        answers=[
            {"id": "1", "question_id": "b", "author_id": "ann", "created": day(4), "body": "Oak"},
            {"id": "2", "question_id": "gone", "author_id": "bob", "created": day(9)},
        ],
        votes=[{"post_id": post, "kind": "up", "at": day(5)} for post in "12b"],
        people=[{"id": "ann", "name": "Old"}, {"id": "bob", "name": "Bob"}],
        skipped=["empty row"],
        notes=("Old data.",),
    ),
    batch(questions=[{"id": "b", "title": "Draft", "created": day(1)}], notes=("Old data.",)),
    batch(
        questions=[{"id": name, "title": "Final", "created": day(2)} for name in "ba"],
        people=[{"id": "ann", "name": "Ann"}],
        skipped=["empty row"],
    ),
]


def test_the_tables_keep_the_invariants_of_a_community(tmp_path):
    tables = write_tables(BATCHES, tmp_path)
    summary, community = tables.summary, tables.community()
    assert community.questions.select("id", "title").rows() == [("a", "Final"), ("b", "Final")]
    assert community.answers.select("id", "body").rows() == [("1", "Oak")]
    assert community.people.select("id", "name").rows() == [("ann", "Ann")]
    assert community.votes["post_id"].to_list() == ["1"]
    assert json.loads(json.dumps(asdict(summary))) == {
        "questions": 2,
        "answers": 1,
        "answerers": 1,
        "first": "2024-01-02T00:00:00+00:00",
        "last": "2024-01-04T00:00:00+00:00",
        "skipped": {
            "answer without its question": 1,
            "empty row": 2,
            "replaced by a later row with its id": 1,
        },
        "notes": ["Old data."],
        "comments": 0,
        "examples": {
            "answer without its question": ["id 2"],
            "replaced by a later row with its id": ["id b"],
        },
        "kind": "forum",
    }


def test_bodies_can_be_left_on_disk(tmp_path):
    tables = write_tables(BATCHES, tmp_path)
    answers = tables.outline(COLUMNS_READ).answers
    assert "body" not in answers.columns
    assert text_hash(answers).equals(text_hash(tables.community().answers))


def test_versions_share_all_parts_but_those_with_a_new_edited_or_deleted_post(tmp_path):
    rows = [{"id": str(n), "created": day(1), "body": f"text {n}"} for n in range(30_000)]

    def written(rows, size):
        batches = [batch(questions=rows[at : at + size]) for at in range(0, len(rows), size)]
        return write_tables(batches, tmp_path)

    first = written(rows, 700)
    assert len(first.parts["questions"]) > 15 and written(rows, 9000) == first
    grown = written([*rows, {"id": "new", "created": day(2)}], 700)
    changed = written(
        [*rows[:5], *rows[6:20_000], rows[20_000] | {"body": "!"}, *rows[20_001:]], 700
    )
    assert [
        len({*t.parts["questions"]} - {*first.parts["questions"]}) for t in (grown, changed)
    ] == [1, 2]
    assert not grown.withdraws_from(first) and changed.withdraws_from(first)


def test_earlier_tables_spare_work_and_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(table_writing, "ROWS_PER_PART", dict.fromkeys(SCHEMAS, 5))
    text = {"title": "", "body": "Oak", "tags": ["a"]}
    rows = [{"id": str(n), "created": day(1), **text} for n in range(200)]
    earlier = write_tables([batch(questions=rows)], tmp_path)
    edits = {"body": "Ash"}, {"tags": ["a", "b"]}, {"score": 0}, {"body": "", "title": "Oak"}
    for at, edit in zip((10, 50, 90, 130), edits, strict=True):
        rows[at] |= edit
    later = [batch(questions=rows), batch(questions=[rows[170] | {"closed": True}])]

    stored, store = [], Part.of_frame
    with monkeypatch.context() as patch:
        patch.setattr(Part, "of_frame", lambda *a, **k: stored.append(a[0]) or store(*a, **k))
        tables = write_tables(later, tmp_path, earlier)
    assert len(stored) <= 7 < 25 < len(tables.parts["questions"])
    # No draft is left, such as the one that held the replaced post.
    assert {*tmp_path.iterdir()} == {
        p.path for t in (earlier, tables) for p in t.parts["questions"]
    }
    assert tables == write_tables(later, tmp_path)


def test_no_question_is_an_error_that_leaves_nothing(tmp_path):
    with pytest.raises(WhoknowsError, match=r"no question.*answer without its question: 2"):
        write_tables(BATCHES[:1], tmp_path)
    assert list(tmp_path.iterdir()) == []
