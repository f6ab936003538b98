"""One made-up history in plain Python, and its files as a dump, a forum and a tracker save it."""

import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lxml import etree

WORDS = {
    "kiln": "firing cone element shelf",
    "glaze": "crawling pinhole oxide dip",
    "wheel": "pedal wobble belt centring",
    "clay": "wedging reclaim porcelain grog",
    "raku": "smoke sawdust crackle tongs",  # often unanswered
    "moulds": "plaster slip casting seam",  # rests on one person
}
PEOPLE = range(1, 31)
START = datetime(2019, 1, 1, tzinfo=UTC)


@dataclass
class Thread:
    id: int
    asker: int
    created: datetime
    tags: list[str]
    title: str
    replies: list[tuple[int, datetime]]  # some by the asker, and some twice by one person
    solved: bool  # by the first reply, which is then not the asker's
    dismissed: bool  # closed with no reply


def name_of(person):
    return f"Potter{person}"


def make_threads(count=1200):
    rng, threads = random.Random(0), []
    for number in range(1, count + 1):
        created = START + timedelta(hours=20 * number, minutes=rng.randrange(600))
        tags = sorted({*rng.choices(list(WORDS), [9, 9, 9, 9, 1, 1], k=rng.choice([1, 1, 2]))})
        asker = rng.choice(PEOPLE)
        group, joined = list(WORDS).index(tags[0]) % 4, 8 + number // 45
        helpers = [p for p in PEOPLE if p % 4 == group and p <= joined]
        helpers = [p for p in ([3] if "moulds" in tags else helpers) if p != asker]
        authors = rng.choices(helpers, k=rng.choice([1, 1, 2, 3])) if helpers else []
        if rng.random() < (0.85 if "raku" in tags else 0.15):
            authors = []
        solved, dismissed = bool(authors) and rng.random() < 0.7, not authors and rng.random() < 0.3
        authors += [asker] * (not dismissed and rng.random() < 0.3)
        hours = sorted(rng.sample(range(1, 90), len(authors)))
        times = [created + timedelta(hours=hour, seconds=7) for hour in hours]
        title = f"Why does my {tags[0]} {' '.join(rng.sample(WORDS[tags[0]].split(), 2))} fail?"
        replies = list(zip(authors, times, strict=True))
        threads.append(Thread(number, asker, created, tags, title, replies, solved, dismissed))
    return threads


def write_dump(threads, folder):
    tables = {"Users": [{"Id": p, "DisplayName": name_of(p)} for p in PEOPLE], "Comments": []}
    posts = tables["Posts"] = []
    for thread in threads:
        posts.append(
            {
                **_dated(thread.id, thread.created),
                "PostTypeId": 1,
                "OwnerUserId": thread.asker,
                "Title": thread.title,
                "Body": f"<p>{thread.title}</p>",
                "Tags": "".join(f"<{tag}>" for tag in thread.tags),
                "AcceptedAnswerId": thread.solved and 10_000 * thread.id,
                "ClosedDate": thread.dismissed and f"{thread.created:%FT%T}",
            }
        )
        for place, (author, at) in enumerate(thread.replies):
            row = _dated(10_000 * thread.id + place, at)
            if author == thread.asker:
                tables["Comments"].append(
                    row | {"PostId": thread.id, "UserId": author, "Text": _text(thread, author)}
                )
            else:
                answer = {"PostTypeId": 2, "ParentId": thread.id, "OwnerUserId": author}
                posts.append(row | answer | {"Body": _text(thread, author)})
    for name, rows in tables.items():
        root = etree.Element(name.lower())
        for row in rows:
            etree.SubElement(root, "row", {k: str(v) for k, v in row.items() if v}).tail = "\n"
        etree.ElementTree(root).write(folder / f"{name}.xml", encoding="utf-8")


def write_forum(threads, folder):
    def topic(thread):
        posts = [
            {
                "id": 10 * thread.id + number,
                "post_number": number,
                "created_at": at.isoformat(),
                "user_id": author,
                "username": name_of(author),
                "cooked": f"<p>{thread.title if number == 1 else _text(thread, author)}</p>",
                "accepted_answer": thread.solved and number == 2,
            }
            for number, (author, at) in enumerate(
                [(thread.asker, thread.created), *thread.replies], 1
            )
        ]
        head = {"id": thread.id, "title": thread.title, "tags": thread.tags}
        return head | {"closed": thread.dismissed, "post_stream": {"posts": posts}}

    (folder / "topics.jsonl").write_text("\n".join(json.dumps(topic(one)) for one in threads))


def write_tracker(threads, folder):
    def user(person):
        return {"name": str(person), "displayName": name_of(person)}

    def issue(thread):
        is_done = thread.solved or thread.dismissed
        assignee, at = thread.replies[0] if thread.replies else (None, thread.created)
        comments = [
            {"id": f"{thread.id}.{place}", "author": user(author), "created": time.isoformat()}
            | {"body": _text(thread, author)}
            for place, (author, time) in enumerate(thread.replies)
        ]
        fields = {
            "summary": thread.title,
            "description": thread.title,
            "created": thread.created.isoformat(),
            "reporter": user(thread.asker),
            "labels": thread.tags,
            "assignee": assignee and user(assignee),
            "status": {"name": "Closed" if is_done else "Open"},
            "resolution": {"name": "Fixed" if thread.solved else "Duplicate"} if is_done else None,
            "resolutiondate": at.isoformat() if is_done else None,
            "comment": {"comments": comments},
        }
        return {"key": str(thread.id), "fields": fields}

    (folder / "issues.jsonl").write_text("\n".join(json.dumps(issue(one)) for one in threads))


def _dated(id_, at):
    return {"Id": id_, "CreationDate": f"{at:%FT%T}"}


def _text(thread, author):
    if author == thread.asker:
        return "Here is a photo of it."
    return f"Check the {WORDS[thread.tags[0]]} first, then test it on a small piece."
