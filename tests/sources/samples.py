"""One small community, and ways to save and load it."""

import csv
import io
import json
import tempfile
from pathlib import Path
from xml.sax.saxutils import quoteattr

from whoknows.settings.files import SourceSettings
from whoknows.sources.files import read_files
from whoknows.storage.table_writing import write_tables
from whoknows.text.markup import plain_text

COLUMNS = ["Id", "PostTypeId", "ParentId", "CreationDate", "OwnerUserId", "Title", "Body", "Tags"]
ROWS = [
    ("3", "2", "1", "2024-01-14T09:30:00", "8", None, '<p>Use "oak",\nnot ash.</p>', None),
    ("1", "1", None, "2024-01-13T08:00:00", "7", "Which wood?", "<p>For a café</p>", "<wood><c++>"),
    ("2", "1", None, "2024-02-01T17:05:09", "8", "Glue; or nails?", "<p>A &amp; B</p>", "<glue>"),
    ("4", "2", "2", "2024-02-02T00:10:00", "9", None, "<p>Glue.</p>", None),
    ("5", "2", "2", "2024-02-03T12:00:00", None, None, "<p>Nails.</p>", None),
]
POSTS = [{c: value for c, value in zip(COLUMNS, row, strict=True) if value} for row in ROWS]
USERS = [{"Id": "8", "DisplayName": "Ada"}, {"Id": "99", "DisplayName": "Never posted"}]
VOTES = [{"PostId": "3", "VoteTypeId": "2", "CreationDate": "2024-01-14T00:00:00.000"}]


def as_xml(rows=POSTS, root="posts"):
    cells = (" ".join(f"{name}={quoteattr(value)}" for name, value in row.items()) for row in rows)
    body = "".join(f"  <row {attributes} />\n" for attributes in cells)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<{root}>\n{body}</{root}>'


def as_csv(rows=POSTS, columns=COLUMNS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_jsonl(rows=POSTS):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load(path, site_url=None, **settings):
    """The community and its summary."""
    with tempfile.TemporaryDirectory() as folder:
        tables = write_tables(read_files(path, SourceSettings(**settings), site_url), Path(folder))
        return tables.community(), tables.summary


def load_files(files, **settings):
    with tempfile.TemporaryDirectory() as folder:
        return load(save(Path(folder), files), **settings)


def contents(community):
    return {name: table.rows() for name, table in vars(community).items()}


def expected():
    return contents(load_files({"Posts.xml": as_xml()})[0])


def answerers(community, by="title"):
    """For each question, the names of those who answered it, or their ids if they have none."""
    names = dict(community.people.select("id", "name").rows())
    return {
        label: [
            names.get(author) or author
            for author in community.answers.filter(question_id=question)["author_id"]
        ]
        for question, label in zip(community.questions["id"], community.questions[by], strict=True)
    }


def words(bodies):
    return [" ".join(text.split()) for text in plain_text(bodies)]
