"""A volunteer's own page. Its link is its only key, and opening it changes nothing."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from whoknows.digest.inbox import requests_to
from whoknows.digest.limits import NOT_NOW
from whoknows.digest.links import PATH, STOP, BadLink, holder_of, revoke_links
from whoknows.digest.topics import TopicFilter
from whoknows.serving.advisor import Advisor
from whoknows.storage.asked import Record, Reply
from whoknows.storage.choices import Choices, choose, read_choices
from whoknows.storage.workspace import Home
from whoknows.web.rendering import page

PER_WEEK = 1, 2, 3, 5, 10, 20, 35  # the caps on offer
OWN_TOPICS = 5

router = APIRouter(prefix=PATH + "{token}", include_in_schema=False)


@dataclass(frozen=True)
class Holder:
    home: Home
    user_id: str
    path: str  # of their page

    @property
    def choices(self) -> Choices:
        return read_choices(self.home).get(self.user_id, Choices())

    def choose(self, **changes: Any) -> None:
        choose(self.home, self.user_id, **changes)


def _holder(request: Request, token: str) -> Holder:
    request.state.admitted = False  # no page under this link shows what the operator sees
    try:
        home, user_id = holder_of(request.app.state.watcher.workspace, token, datetime.now(UTC))
    except BadLink as error:
        raise HTTPException(403, str(error)) from None
    return Holder(home, user_id, PATH + token)


Linked = Annotated[Holder, Depends(_holder)]


class Wishes(BaseModel):
    """As they were typed, so that the form can be shown again."""

    away_from: str = Field("", max_length=10)
    away_until: str = Field("", max_length=10)
    per_week: str = Field("", max_length=4)
    topics: str = Field("", max_length=2000)
    not_topics: str = Field("", max_length=2000)

    @classmethod
    def of(cls, choices: Choices) -> "Wishes":
        start, until = map(str, choices.away or ("", ""))
        return cls(
            away_from=start,
            away_until=until,
            per_week=str(choices.per_week or ""),
            topics=", ".join(choices.topics),
            not_topics=", ".join(choices.not_topics),
        )

    def as_changes(self, topics: TopicFilter) -> dict[str, Any]:
        """Raises `ValueError`, in words for the person."""
        only, never = (
            tuple(dict.fromkeys(filter(None, map(str.strip, typed.split(",")))))
            for typed in (self.topics, self.not_topics)
        )
        if unknown := topics.unknown(only):  # a slip here would stop every message
            raise ValueError(f"No question here has been about “{unknown[0]}”. Check its spelling.")
        if self.per_week not in ("", *map(str, PER_WEEK)):
            raise ValueError("Pick one of the numbers on offer.")
        per_week = int(self.per_week) if self.per_week else None
        return {"away": self._away(), "per_week": per_week, "topics": only, "not_topics": never}

    def _away(self) -> tuple[date, date] | None:
        if not (self.away_from or self.away_until):
            return None
        try:
            until = date.fromisoformat(self.away_until)
            start = date.fromisoformat(self.away_from) if self.away_from else date.today()
        except ValueError:
            raise ValueError("Give the last day that you are away, such as 2030-07-14.") from None
        if until < start:
            raise ValueError("Your last day away is before your first.")
        return start, until


@router.get("")
def own_page(request: Request, holder: Linked, saved: bool = False) -> Response:
    return _show(request, holder, Wishes.of(holder.choices), saved=saved)


@router.post("/reply")
def reply(
    holder: Linked,
    question: Annotated[str, Form()],
    reply: Annotated[Reply | Literal["undo"], Form()],
) -> Response:
    Record(holder.home).reply(holder.user_id, question, None if reply == "undo" else reply)
    return RedirectResponse(f"{holder.path}#{_anchor(question)}", 303)


@router.post("/wishes")
def save_wishes(request: Request, holder: Linked, wishes: Annotated[Wishes, Form()]) -> Response:
    try:
        changes = wishes.as_changes(TopicFilter(_advisor(request, holder).catalogue))
    except ValueError as error:
        return _show(request, holder, wishes, mistake=str(error))
    holder.choose(**changes)
    return RedirectResponse(f"{holder.path}?saved=1#wishes", 303)


@router.get(STOP)
def offer_to_stop(holder: Linked) -> Response:
    """Where a mail program sends a person, if it cannot unsubscribe by itself."""
    return RedirectResponse(f"{holder.path}#stop", 303)


@router.post(STOP)
def stop(request: Request, holder: Linked) -> Response:
    """A mail program posts here too, so it needs no model and does not redirect (RFC 8058)."""
    if not holder.choices.opt_out:
        holder.choose(opt_out=True, stopped=datetime.now(UTC))
    return page(request, "volunteer_done", holder=holder, stopped=True)


@router.post("/start")
def start_again(holder: Linked) -> Response:
    holder.choose(opt_out=False)
    return RedirectResponse(holder.path, 303)


@router.post("/revoke")
def revoke(request: Request, holder: Linked) -> Response:
    revoke_links(holder.home, holder.user_id)
    return page(request, "volunteer_done", holder=holder, stopped=False)


def _show(
    request: Request, holder: Holder, wishes: Wishes, saved: bool = False, mistake: str = ""
) -> Response:
    if holder.choices.opt_out:
        return page(request, "volunteer_done", holder=holder, stopped=True)
    advisor = _advisor(request, holder)
    people = advisor.catalogue.people.with_columns(allowed=advisor.allowed())
    person = next(iter(people.filter(id=holder.user_id).to_dicts()), None)
    usual = [topic["name"] for topic in person["topics"]] if person else []
    return page(
        request,
        "volunteer",
        422 if mistake else 200,
        holder=holder,
        person=person,
        requests=requests_to(advisor, holder.user_id, datetime.now(UTC)),
        own_tags=[name for name in usual if name in advisor.catalogue.tags][:OWN_TOPICS],
        anchor=_anchor,
        wishes=wishes,
        per_week=PER_WEEK,
        rest_days=NOT_NOW.days,
        saved=saved,
        mistake=mistake,
    )


def _advisor(request: Request, holder: Holder) -> Advisor:
    return request.app.state.watcher.current(holder.home.name).advisor


def _anchor(question_id: str) -> str:
    return f"q{question_id.encode().hex()}"
