"""The fields of the replies of the Stack Exchange API, version 2.3."""

from typing import Generic

from pydantic import AwareDatetime

from whoknows.sources.http import Parsed, Payload

# With these beside the default fields, one call gives a page of whole threads.
EXTRA_FIELDS = (
    "question.body",
    "question.answers",
    "question.comments",
    "answer.body",
    "answer.comments",
    "comment.body",
)


class Owner(Payload):
    user_id: int | None = None
    display_name: str | None = None
    link: str | None = None


class Written(Payload):
    creation_date: AwareDatetime
    last_edit_date: AwareDatetime | None = None
    owner: Owner | None = None
    body: str | None = None
    score: int | None = None


class Comment(Written):
    comment_id: int


class Post(Written):
    comments: tuple[Comment, ...] = ()


class Answer(Post):
    answer_id: int
    question_id: int
    is_accepted: bool = False


class Question(Post):
    question_id: int
    title: str
    last_activity_date: AwareDatetime | None = None
    tags: tuple[str, ...] = ()
    link: str | None = None
    answer_count: int = 0
    accepted_answer_id: int | None = None
    closed_date: int | None = None
    answers: tuple[Answer, ...] = ()


class Filter(Payload):
    filter: str


class Wrapper(Payload, Generic[Parsed]):
    items: list[Parsed]
    has_more: bool
    quota_remaining: int | None = None
    backoff: float | None = None


class Failure(Payload):
    error_id: int | None = None
    error_name: str = ""
    error_message: str = ""
    backoff: float | None = None
