"""The pages."""

import json
import shlex
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from whoknows.settings.digest import CENTURY
from whoknows.web.directory import Gap, Kind
from whoknows.web.inputs import Community, Current, Days, Offset, Search, UserId
from whoknows.web.rendering import page
from whoknows.web.watcher import NoModel

PER_PAGE = 20

router = APIRouter(include_in_schema=False)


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
