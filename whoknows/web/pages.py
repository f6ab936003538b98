"""The pages."""

import json
import shlex
from contextlib import suppress
from typing import get_args

from fastapi import APIRouter, Request, Response

from whoknows.settings.digest import CENTURY
from whoknows.web.inputs import Community, Current, Days, Offset, Search, Sort, Tag, UserId
from whoknows.web.listings import Gap, Kind
from whoknows.web.rendering import page
from whoknows.web.watcher import NoModel

PER_PAGE = 20

router = APIRouter(include_in_schema=False)


@router.get("/open")
def open_page(
    request: Request,
    directory: Current,
    days: Days = None,
    tag: Tag = "",
    q: Search = "",
    newest_first: bool = False,
    offset: Offset = 0,
) -> Response:
    usual = directory.usual_days(tag, q)
    periods = sorted({days or usual, usual, directory.settings.digest.open_days, 90, CENTURY})
    waiting = {period: directory.open_rows(period, tag, q) for period in periods}
    rows = waiting[days or usual]
    return page(
        request,
        "open",
        listing=directory.open_questions(rows[::-1] if newest_first else rows, 3, _window(offset)),
        window=_window(offset),
        asked_for={"days": days and f"{days:g}", "tag": tag, "q": q, "newest_first": newest_first},
        days=days or usual,
        usual=usual,
        periods={period: len(rows) for period, rows in waiting.items()},
        days_of_subjects=directory.days_of_subjects,
        all_time=CENTURY,
    )


@router.get("/people")
def people_page(
    request: Request,
    directory: Current,
    q: Search = "",
    sort: Sort = "answers_lately",
    offset: Offset = 0,
) -> Response:
    listing = directory.people(q, sort, _window(offset))
    return page(request, "people", listing=listing, window=_window(offset), q=q, sort=sort)


@router.get("/person")
def person_page(request: Request, directory: Current, user_id: UserId) -> Response:
    person = directory.profile(user_id)
    return page(
        request,
        "person",
        person=person,
        suggestions=directory.suggestions(person.user_id, 5),
        days=directory.settings.digest.open_days,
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
    subjects = directory.subjects()
    kinds = sorted(subjects["kind"].unique())
    # A person's page links here by name alone. Otherwise tags come first, if there are any.
    kind = kind or min(subjects.filter(name=q)["kind"].to_list() or kinds, default="topic")
    return page(
        request,
        "topics",
        listing=directory.topics(kind, q, gap, _window(offset)),
        window=_window(offset),
        gaps={one: directory.subjects(kind, one).to_dicts() for one in get_args(Gap)},
        kinds=kinds,
        kind=kind,
        q=q,
        gap=gap,
    )


@router.get("/docs")
def api_page(request: Request, community: Community = None) -> Response:
    """Its example asks a question of the community's own, and can be pasted into a shell."""
    watcher, title = request.app.state.watcher, "How do I begin?"
    with suppress(NoModel):
        title = next(iter(watcher.current(community).latest_titles(1)), title)
    body = shlex.quote(json.dumps({"title": title, "top": 3}))
    return page(request, "docs", api=request.app.openapi(), origin=_origin(request), body=body)


def _origin(request: Request) -> str:
    scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else "http"
    return f"{scheme}://{request.headers.get('x-forwarded-host') or request.url.netloc}"


def _window(offset: int) -> slice:
    return slice(offset, offset + PER_PAGE)
