"""However a table is saved, it gives the same community, or a message that names the cause."""

import csv
import json
from datetime import datetime
from xml.sax.saxutils import escape

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.samples import (
    COLUMNS,
    POSTS,
    as_csv,
    as_jsonl,
    as_xml,
    contents,
    expected,
    load,
    load_files,
)
from whoknows.errors import WhoknowsError
from whoknows.sources.exports import rows
from whoknows.sources.exports.tables import gathering

CSV = as_csv()
HEADER, _, BODY = CSV.partition("\n")


def changed(columns, change):
    return [{c: change(v) if c in columns else v for c, v in post.items()} for post in POSTS]


def dated(spelling):
    return changed(["CreationDate"], lambda text: datetime.fromisoformat(text).strftime(spelling))


IDS = ["Id", "PostTypeId", "ParentId", "OwnerUserId"]
SNAKE_CASE = "id,post_type_id,parent_id,creation_date,owner_user_id,title,body,tags"
SAME = {
    "plain.csv": CSV,
    "semicolons.csv": "sep=;\n" + as_csv(delimiter=";"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "pipes.csv": as_csv(delimiter="|", quoting=csv.QUOTE_ALL),
    "windows.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CSV.replace("\n", "\r"),
    "upper.csv": f"{HEADER.upper()}\n{BODY}",
    "snake.csv": f"{SNAKE_CASE}\n{BODY}",
    "titled.csv": f"Posts by date, title\n\n{CSV},,,,,,,\n\n",
    "joined.csv": CSV + CSV,
    "nulls.csv": as_csv(restval="NULL"),
    "floats.csv": as_csv(changed(IDS, lambda text: text + ".0")),
    "decimals.csv": as_csv(changed(IDS, lambda text: text + ".0000000000")),
    "totals.csv": CSV + ",,,Total:,5,,,\n",
    "american.csv": as_csv(dated("%m/%d/%Y %I:%M:%S %p")),
    "escaped.csv": as_csv(changed(["Title", "Body", "Tags"], lambda t: escape(t, {'"': "&quot;"}))),
    "twice.csv": as_csv([p | {"x": "77"} for p in POSTS], [*COLUMNS, "x"]).replace(",x", ",Id", 1),
    "plain.jsonl": "\ufeff" + as_jsonl().replace("\n", "\r\n\r\n"),
    "numbers.ndjson": as_jsonl(changed(IDS, float)),
    "lists.jsonl": as_jsonl(changed(["Tags"], lambda text: text[1:-1].split("><"))),
    "array.jsonl": json.dumps(POSTS, indent=2),
    "array.json": json.dumps({"items": POSTS, "more": False}, indent=2),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_tables_as_the_dump(name):
    assert contents(load_files({name: SAME[name]})[0]) == expected()


def test_typed_parquet_columns(tmp_path):
    time = pl.col("CreationDate").str.to_datetime(time_zone="UTC")
    posts = pl.from_dicts(POSTS).with_columns(
        pl.col("Id", "PostTypeId").cast(pl.Int32),
        pl.col("ParentId").cast(pl.Float64).fill_null(float("nan")),
        time.dt.convert_time_zone("Asia/Tokyo"),
        pl.col("Tags").str.extract_all("[^<>]+"),
        owner=pl.struct(user_id="OwnerUserId"),
    )
    posts.drop("OwnerUserId").write_parquet(tmp_path / "posts [1].parquet")
    assert contents(load(tmp_path)[0]) == expected()


def test_parquet_bytes_are_text_or_else_an_id(tmp_path):
    row = {"id": b"\xff\x01", "title": "Café".encode(), "created": datetime(2024, 1, 13)}
    pl.from_dicts([row]).write_parquet(tmp_path / "a.parquet")
    assert load(tmp_path)[0].questions.select("id", "title").rows() == [("ff01", "Café")]


@pytest.mark.parametrize(
    ("quotes", "cell"), [("none", r'"C:\" is full'), ("backslash", r'"\"C:\\\" is full"')]
)
def test_other_quoting_is_a_setting(quotes, cell):
    files = {"a.tsv": f"id\ttitle\tcreated\tauthor\n1\t{cell}\t2024-01-13\t\\N\n"}
    with pytest.raises(WhoknowsError, match=r"source\.quotes"):
        load_files(files)
    questions = load_files(files, quotes=quotes)[0].questions
    assert questions.select("title", "asker_id").rows() == [(r'"C:\" is full', None)]


@pytest.mark.parametrize(
    ("column", "shown", "hidden"),
    [
        ("deleted", "nein", "ja"),
        ("deleted", "0.00", "1.00"),
        ("deleted_at", "0001-01-01T00:00:00Z", "2024-02-01T00:00:00+0000"),
        ("deleted_at", "1/1/1900", "1/2/2024"),
        ("visibility", "Public", "Private"),
        ("post_status", "publish", "trash"),
    ],
)
def test_ways_to_hide_a_row(column, shown, hidden):
    rows = f"id,title,created,{column}\n1,A,2024-01-13,{shown}\n2,B,2024-01-13,{hidden}\n"
    assert load_files({"a.csv": rows})[0].questions["id"].to_list() == ["1"]


def test_a_score_with_a_decimal_comma():
    rows = "id;title;created;score\n1;A;2024-01-13;1.234,0\n"
    assert load_files({"a.csv": rows})[0].questions["score"].to_list() == [1234]


def test_batches_may_end_anywhere(monkeypatch):
    monkeypatch.setattr(rows, "BATCH_CHARACTERS", 1)
    for name in ("plain.jsonl", "escaped.csv"):
        assert contents(load_files({name: SAME[name]})[0]) == expected()


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from('\n"\t,;&<')))
def test_any_text_survives_every_format(text):
    posts = [POSTS[0], POSTS[1] | {"Body": f"<p>{text}</p>"}]
    files = {"Posts.xml": as_xml(posts), "a.csv": as_csv(posts), "a.jsonl": as_jsonl(posts)}
    for name, content in files.items():
        assert load_files({name: content})[0].questions["body"][0] == f"<p>{text}</p>"


def test_rows_left_out_are_counted_by_reason():
    _, summary = load_files({"a.csv": f"Report\n{CSV}\n{HEADER}\n{BODY}9,1,,,7,Undated,,\n"})
    assert summary.skipped == {
        "empty row": 1,
        "line above the header": 1,
        "no readable time": 1,
        "repeated header": 1,
        "replaced by a later row with its id": 5,
    }


def test_the_data_explorer_limit_is_noted(monkeypatch):
    monkeypatch.setattr(gathering, "DATA_EXPLORER_LIMIT", len(POSTS))
    assert "rows are probably missing" in load_files({"QueryResults.csv": CSV})[1].notes[0]
    assert load_files({"QueryResults.csv": as_csv(POSTS[1:])})[1].notes == []


def test_another_encoding_is_a_setting():
    files = {"a.csv": CSV.encode("cp1252")}
    with pytest.raises(WhoknowsError, match=r"source\.encoding"):
        load_files(files)
    assert contents(load_files(files, encoding="cp1252")[0]) == expected()


REFUSED = {
    "cut-in-quotes.csv": (CSV[: CSV.index("not ash")], "line 2: the row is cut off"),
    "cut-in-row.csv": (CSV[: CSV.index(",Which")], "line 4: the row is cut off"),
    "unquoted.csv": (CSV.replace("Which wood", "Which, wood"), "line 4.*has 9 cells"),
    "date.csv": (CSV.replace("2024-01-13T08:00:00", "today"), "line 4: 'today' cannot be read"),
    "rounded.csv": (CSV.replace("\n2,1", "\n1.2E+11,1"), "line 5.*rounded by a spreadsheet"),
    "undated.csv": (CSV.replace("CreationDate", "Wann"), r"Wann.*source\.columns\.created"),
    "prices.csv": ("fruit,price\napple,3\n", "fruit, price"),
    "empty.csv": ("", "is empty"),
    "sheet.xlsx": ("PK", "not a workbook"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n\0", "not utf-8 text"),
    "cut.jsonl": (as_jsonl()[:-9], "line 5: this is cut off"),
    "deep.jsonl": ("[" * 100_000, "nested more than"),
    "notes.md": ("# Notes", "holds no posts"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_names_the_cause(name):
    content, message = REFUSED[name]
    with pytest.raises(WhoknowsError, match=message):
        load_files({name: content})


@pytest.mark.parametrize("write", [as_csv, as_jsonl])
@pytest.mark.parametrize("megabytes", [11, 21])
def test_a_huge_post_is_refused(write, megabytes):
    name = f"a.{write.__name__.removeprefix('as_')}"
    with pytest.raises(WhoknowsError, match=r"line \d: .* limit of 10 MB"):
        load_files({name: write().replace("oak", "x" * megabytes * 10**6)})


@given(st.sampled_from(["plain.csv", "array.json"]), st.integers(0, 400), st.binary(max_size=3))
def test_damage_never_crashes(name, at, noise):
    content = SAME[name].encode()
    try:
        community, _ = load_files({name: content[:at] + noise + content[at + 2 :]})
    except WhoknowsError:
        return
    assert set(community.answers["question_id"]) <= set(community.questions["id"])
