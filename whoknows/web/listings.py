"""What the pages show and the API gives of people, topics and open questions."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, Literal, TypeVar

from whoknows.serving.reasons import Expert
from whoknows.storage.asked import Reply

Item = TypeVar("Item")
Kind = Literal["tag", "topic"]
Order = Literal["answers_lately", "answers", "last_active"]
Gap = Literal["neglected", "fragile"]


@dataclass(frozen=True)
class Listing(Generic[Item]):
    total: int
    items: list[Item]


@dataclass(frozen=True)
class Interest:
    name: str
    answers: int


@dataclass(frozen=True)
class Person:
    """`answers` counts the questions that they answered, however many posts each took."""

    user_id: str
    name: str
    url: str | None
    answers: int
    answers_lately: int
    last_active: datetime
    topics: list[Interest]


@dataclass(frozen=True)
class Month:
    start: date
    answers: int


@dataclass(frozen=True)
class Profile(Person):
    activity: list[Month]  # up to the newest post: since their first answer, and a year at least
    similar: list[Person]


@dataclass(frozen=True)
class Leader:
    user_id: str
    name: str
    answers: int
    last_active: datetime


@dataclass(frozen=True)
class Topic:
    """A tag or a learnt topic, over the community's recent questions.

    `questions`, and the share of them that is `unanswered`, leave out announcements and closed
    ones, though not resolved tickets. `open` is how many `/api/open?tag=` lists.
    """

    kind: Kind
    name: str
    questions: int
    answers: int
    unanswered: float
    open: int
    top_share: float | None
    neglected: bool
    fragile: bool
    leaders: list[Leader]


@dataclass(frozen=True)
class Asked:
    """A digest put the question to this person, who may have replied on their own page."""

    user_id: str
    name: str
    at: datetime
    reply: Reply | None


@dataclass(frozen=True)
class OpenQuestion:
    """One that is not `unanswered` has had replies, but went quiet with no solution."""

    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    excerpt: str
    unanswered: bool
    asker: str | None
    asked: list[Asked]
    experts: list[Expert]
    note: str | None
    quiet_specialist: Expert | None
