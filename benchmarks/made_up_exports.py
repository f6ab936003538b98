"""Writers of the same made-up threads in each format, to any size."""

import csv
import json
import random
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

PEOPLE = 2000
REPLIES = 3


class Post(NamedTuple):
    id: int
    author: int
    at: datetime
    text: str


Thread = list[Post]


def threads(count: int) -> Iterator[Thread]:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 9))) for _ in range(5000)]
    texts = [" ".join(rng.choices(words, k=60)) for _ in words]
    for first in range(1, count * (REPLIES + 1), REPLIES + 1):
        authors = rng.sample(range(1, PEOPLE), REPLIES + 1)
        start = datetime(2015, 1, 1, tzinfo=UTC)
        yield [
            Post(id_, author, start + timedelta(minutes=10 * id_), f"{id_} {rng.choice(texts)}")
            for id_, author in enumerate(authors, first)
        ]


def _save(path: Path, value: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, default=datetime.isoformat))


def _save_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def jira_rest(folder: Path, count: int) -> None:
    with (folder / "issues.jsonl").open("w") as file:
        for asked, *replies in threads(count):
            comments = [
                {"id": p.id, "author": {"name": p.author}, "created": p.at, "body": p.text}
                for p in replies
            ]
            fields = {"summary": asked.text[:50], "description": asked.text, "created": asked.at}
            fields |= {"reporter": {"name": asked.author}, "assignee": comments[0]["author"]}
            fields |= {"resolution": {"name": "Fixed"}, "comment": {"comments": comments}}
            issue = {"key": f"A-{asked.id}", "fields": fields}
            print(json.dumps(issue, default=datetime.isoformat), file=file)


def jira_csv(folder: Path, count: int) -> None:
    time = "%d/%b/%y %I:%M %p"
    rows = (
        [asked.text[:50], f"A-{asked.id}", asked.author, f"{asked.at:{time}}", asked.text]
        + [f"{p.at:{time}};{p.author};{p.text}" for p in replies]
        for asked, *replies in threads(count)
    )
    header = ["Summary", "Issue key", "Reporter", "Created", "Description", *["Comment"] * REPLIES]
    _save_rows(folder / "Jira.csv", [header, *rows])


def _nested(thread: Thread) -> dict[str, Any]:
    asked, *replies = (
        {"id": p.id, "author": {"login": f"u{p.author}"}, "createdAt": p.at, "body": p.text}
        for p in thread
    )
    return asked | {"title": thread[0].text[:50], "comments": replies}


def github(folder: Path, count: int) -> None:
    _save(folder / "issues.json", [_nested(one) | {"number": one[0].id} for one in threads(count)])


def a_file_each(folder: Path, count: int) -> None:
    for thread in threads(count):
        _save(folder / f"{thread[0].text[:30]}.json", _nested(thread))


def slack(folder: Path, count: int) -> None:
    for day, asked in groupby(threads(count), lambda thread: thread[0].at.date()):
        messages = [
            {"user": f"U{p.author}", "text": p.text, "ts": f"{p.at.timestamp():f}"}
            | {"thread_ts": f"{thread[0].at.timestamp():f}"}
            for thread in asked
            for p in thread
        ]
        _save(folder / "help" / f"{day}.json", messages)


def zulip(folder: Path, count: int) -> None:
    for thread in threads(count):
        messages = [
            {"id": p.id, "sender_full_name": p.author, "timestamp": p.at, "content": p.text}
            for p in thread
        ]
        _save(folder / "1-help" / f"{thread[0].text[:30]}.json", messages)


def discourse(folder: Path, count: int) -> None:
    for thread in threads(count):
        posts = [
            {
                "id": p.id,
                "post_number": n,
                "user_id": p.author,
                "created_at": p.at,
                "cooked": p.text,
            }
            for n, p in enumerate(thread, 1)
        ]
        topic = {"id": thread[0].id, "title": thread[0].text[:50], "post_stream": {"posts": posts}}
        _save(folder / f"{thread[0].id}.json", topic)


def mailbox(folder: Path, count: int) -> None:
    with (folder / "list.mbox").open("w") as file:
        for thread in threads(count):
            for p in thread:
                above = f"In-Reply-To: <{thread[0].id}@x>\n" if p != thread[0] else ""
                file.write(
                    f"From x {p.at.ctime()}\nFrom: u{p.author}@example.org\n{above}"
                    f"Date: {format_datetime(p.at)}\nSubject: {thread[0].text[:50]}\n"
                    f"Message-ID: <{p.id}@x>\n\n{p.text}\n> {thread[0].text}\n\n"
                )


def _tickets(count: int) -> Iterator[list[object]]:
    """As many tickets as the other formats have posts, or their cost would be lost in the noise."""
    yield ["Id", "Subject", "Description", "Requester", "Assignee", "Created at", "Solved at"]
    for asked, reply, *_ in threads(count * (REPLIES + 1)):
        yield [
            asked.id,
            asked.text[:50],
            asked.text,
            asked.author,
            reply.author,
            asked.at,
            reply.at,
        ]


def help_desk(folder: Path, count: int) -> None:
    _save_rows(folder / "tickets.csv", _tickets(count))


def workbook(folder: Path, count: int) -> None:
    """The least that a reader needs of an .xlsx file."""
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    rows = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in _tickets(count))
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    related = (
        '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'.format
    )
    parts = {
        "_rels/.rels": related(kinds, "officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": '<workbook><sheets><sheet name="A" r:id="r"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": related(kinds, "worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(
        folder / "tickets.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        for name, content in parts.items():
            book.writestr(name, content)


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "Jira's JSON": jira_rest,
    "Jira's CSV": jira_csv,
    "GitHub Issues": github,
    "Slack": slack,
    "Zulip": zulip,
    "Discourse topics": discourse,
    "a mailbox": mailbox,
    "a help desk's CSV": help_desk,
    "a workbook": workbook,
    "unknown JSON, a file a thread": a_file_each,
}
