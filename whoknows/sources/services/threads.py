"""A question with all its replies: the unit in which services are read and stored."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

Row = dict[str, Any]  # of a community table, as plain JSON: times are Unix microseconds

# Why a thread or a reply is left out.
MISSING = "deleted or forbidden question"
HIDDEN = "hidden question"
RESTRICTED = "topic in a restricted category"
MOVED = "topic moved to another category"
HIDDEN_REPLY = "deleted or hidden reply"

_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")
_MAIL_ADDRESS = re.compile(r"(?<!\S)[^\s@]+@[^\s@.]+\.\S+")


@dataclass(frozen=True)
class Thread:
    """Rows of the community tables. A thread that is left out has none, and says why."""

    id: str
    questions: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    people: list[Row] = field(default_factory=list)
    votes: list[Row] = field(default_factory=list)
    comments: list[Row] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    ticket: dict[str, Any] = field(default_factory=dict)  # of a tracker: see `tickets`

    @property
    def is_withdrawn(self) -> bool:
        """As against left out by us while the service still lists it."""
        return not self.skipped.keys().isdisjoint((MISSING, HIDDEN, RESTRICTED, MOVED))


def left_out(question_id: str, reason: str = MISSING) -> Thread:
    return Thread(question_id, skipped={reason: 1})


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def person(person_id: object, name: str | None, url: str | None) -> Row:
    """A row of `people`. On every service, a mention is the name without its spaces."""
    words = _MAIL_ADDRESS.sub("", name or "").split()  # single sign-on can leave one there
    name, handle = " ".join(words) or None, "".join(words) or None
    return {"id": str(person_id), "name": name, "handle": handle, "url": url}


@dataclass(frozen=True)
class Post:
    """What a question, an answer and a comment have in common."""

    id: str
    author: Row | None  # None for a bot, the system or a deleted user
    created: datetime
    updated: datetime | None
    body: str | None
    score: int | None
    excluded: str | None = None  # why it is left out
    by_bot: bool = False

    @property
    def author_id(self) -> str | None:
        return self.author["id"] if self.author else None

    def row(self, **columns: Any) -> Row:
        return {
            "id": self.id,
            "created": microseconds(self.created),
            "updated": self.updated and microseconds(self.updated),
            "body": self.body,
            "score": self.score,
            **columns,
        }


def assemble(
    question: Post,
    replies: Iterable[Post],
    comments: Iterable[Post] = (),
    *,
    title: str,
    tags: list[str],
    closed: bool,
    url: str | None,
    category: str | None = None,
    pinned: bool = False,
    accepted_id: str | None = None,
    accepted_at: datetime | None = None,
    conversation: bool = False,
) -> Thread:
    """In a `conversation`, the asker's own reply is a comment, unless it is accepted."""
    answers, comments, skipped = [], list(comments), Counter[str]()
    for reply in sorted({reply.id: reply for reply in replies}.values(), key=lambda r: r.id):
        by_asker = reply.author_id is not None and reply.author_id == question.author_id
        if reply.excluded:
            skipped[reply.excluded] += 1
        elif conversation and by_asker and reply.id != accepted_id:
            comments.append(reply)
        else:
            answers.append(reply)
    if all(answer.id != accepted_id for answer in answers):
        accepted_id = None
    asked = question.row(
        asker_id=question.author_id,
        title=title,
        tags=tags,
        category=category,
        pinned=pinned,
        accepted_answer_id=accepted_id,
        closed=closed,
        url=url,
    )
    authors = {p.author_id: p.author for p in (question, *answers, *comments) if p.author}
    votes = []
    if accepted_id and accepted_at:
        votes.append({"post_id": accepted_id, "kind": "accepted", "at": microseconds(accepted_at)})
    return Thread(
        question.id,
        [asked],
        [a.row(question_id=question.id, author_id=a.author_id, by_bot=a.by_bot) for a in answers],
        list(authors.values()),
        votes,
        [c.row(question_id=question.id, author_id=c.author_id) for c in comments],
        dict(skipped),
    )
