"""The pages."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from whoknows.serving.requests import BadRequest
from whoknows.settings.digest import CENTURY
from whoknows.web.directory import Directory, Gap, Kind
from whoknows.web.inputs import Current, Days, Offset, Search, UserId
from whoknows.web.quality import quality_of
from whoknows.web.rendering import page

PER_PAGE = 20
EXAMPLES = 3

router = APIRouter(include_in_schema=False)


class AskForm(BaseModel):
    """The advisor checks it, so that a mistake comes back with the form still filled in."""

    title: str = ""
    body: str = ""
    tags: str = ""
    asker: str = ""
    expertise_only: bool = False


@router.get("/")
def ask_by_link(
    request: Request, directory: Current, form: Annotated[AskForm, Query()]
) -> Response:
    return _ask(request, directory, form)


@router.post("/")
def ask_by_form(request: Request, directory: Current, form: Annotated[AskForm, Form()]) -> Response:
    return _ask(request, directory, form)


@router.get("/open")
def open_page(
    request: Request, directory: Current, days: Days = None, offset: Offset = 0
) -> Response:
    days = days or directory.open_days
    periods = sorted({days, directory.open_days, 90, 365, CENTURY})
    return page(
        request,
        "open",
        listing=directory.open_questions(days, 3, _window(offset)),
        window=_window(offset),
        days=days,
        periods={period: len(directory.advisor.open_rows(period)) for period in periods},
        all_time=CENTURY,
    )


@router.get("/people")
def people_page(
    request: Request, directory: Current, q: Search = "", offset: Offset = 0
) -> Response:
    listing = directory.people(q, _window(offset))
    return page(request, "people", listing=listing, window=_window(offset), q=q)


@router.get("/person")
def person_page(request: Request, directory: Current, user_id: UserId) -> Response:
    return page(
        request,
        "person",
        person=directory.profile(user_id),
        suggestions=directory.suggestions(user_id, 5),
        days=directory.open_days,
    )


@router.get("/topics")
def topics_page(
    request: Request,
    directory: Current,
    kind: Kind | None = None,
    q: Search = "",
    gap: Gap | None = None,
    offset: Offset = 0,
) -> Response:
    subjects = directory.catalogue.subjects
    kinds = sorted(subjects["kind"].unique())
    # A person's page links here by name alone. Otherwise tags come first, if there are any.
    kind = kind or min(subjects.filter(name=q)["kind"].to_list() or kinds, default="topic")
    return page(
        request,
        "topics",
        listing=directory.topics(kind, q, gap, _window(offset)),
        window=_window(offset),
        gaps=subjects.filter(kind=kind).select("neglected", "fragile").sum().row(0, named=True),
        images=[] if q or gap or offset else directory.charts.gaps(kind),
        kinds=kinds,
        kind=kind,
        q=q,
        gap=gap,
    )


@router.get("/quality")
def quality_page(request: Request, directory: Current) -> Response:
    return page(
        request, "quality", quality=quality_of(directory), problem=request.app.state.watcher.problem
    )


@router.get("/docs")
def api_page(request: Request) -> Response:
    return page(request, "docs", api=request.app.openapi(), origin=request.base_url)


def _ask(request: Request, directory: Directory, form: AskForm) -> Response:
    routing = mistake = None
    if (form.title + form.body + form.tags).strip():
        try:
            routing = directory.advisor.ask(
                form.title,
                form.body,
                tags=[form.tags],
                asker_id=form.asker or None,
                expertise_only=form.expertise_only,
            )
        except BadRequest as error:
            mistake = str(error)
    elif request.method == "POST":
        mistake = "Write a question first. A few words will do."
    latest = directory.catalogue.questions.tail(50).filter(closed=False)["title"].reverse()
    return page(
        request,
        "ask",
        form=form,
        routing=routing,
        mistake=mistake,
        examples=[title for title in latest if title][:EXAMPLES],
    )


def _window(offset: int) -> slice:
    return slice(offset, offset + PER_PAGE)
