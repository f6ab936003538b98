"""A question with all its answers: the unit in which services are read and stored."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

Row = dict[str, Any]  # of a community table, as plain JSON: times are Unix microseconds

MISSING = "deleted or forbidden question"
HIDDEN = "hidden question"
_EPOCH = datetime.fromisoformat("1970-01-01T00:00Z")


@dataclass(frozen=True)
class Thread:
    """Rows of the community tables. A thread that is left out has none, and says why."""

    id: str
    questions: list[Row] = field(default_factory=list)
    answers: list[Row] = field(default_factory=list)
    people: list[Row] = field(default_factory=list)
    votes: list[Row] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    comments: list[Row] = field(default_factory=list)


def left_out(question_id: str, reason: str = MISSING) -> Thread:
    return Thread(question_id, skipped={reason: 1})


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


@dataclass(frozen=True)
class Post:
    """What a question and an answer have in common."""

    id: str
    author: Row | None  # a row of `people`; None for a bot, the system or a deleted user
    created: datetime
    updated: datetime | None
    body: str | None
    score: int | None
    unfit: str | None = None  # why it is left out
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
    *,
    title: str,
    tags: list[str],
    closed: bool,
    url: str | None,
    accepted_id: str | None,
    accepted_at: datetime | None = None,
    conversation: bool = False,
) -> Thread:
    """In a `conversation`, the asker's own reply is an answer only if it is accepted."""
    answers, skipped = [], Counter[str]()
    for reply in sorted({reply.id: reply for reply in replies}.values(), key=lambda r: r.id):
        by_asker = reply.author_id is not None and reply.author_id == question.author_id
        if reply.unfit:
            skipped[reply.unfit] += 1
        elif conversation and by_asker and reply.id != accepted_id:
            skipped["asker's own follow-up"] += 1
        else:
            answers.append(reply)
    if all(answer.id != accepted_id for answer in answers):
        accepted_id = None
    asked = question.row(
        asker_id=question.author_id,
        title=title,
        tags=tags,
        accepted_answer_id=accepted_id,
        closed=closed,
        url=url,
    )
    rows = [
        answer.row(question_id=question.id, author_id=answer.author_id, by_bot=answer.by_bot)
        for answer in answers
    ]
    people = {post.author_id: post.author for post in (question, *answers) if post.author}
    votes = []
    if accepted_id and accepted_at:
        votes.append({"post_id": accepted_id, "kind": "accepted", "at": microseconds(accepted_at)})
    return Thread(question.id, [asked], rows, list(people.values()), votes, dict(skipped))
