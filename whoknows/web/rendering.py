"""Templates, and how they write numbers, dates and links."""

import json
import re
import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.errors import WhoknowsError
from whoknows.models.model import HORIZON
from whoknows.report.formats import chance, counted, day, minute, span
from whoknows.serving.catalogue import LATELY
from whoknows.storage.status import notices
from whoknows.storage.workspace import Home


def page(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    """Whoever has not been let in learns nothing of the communities, not even their names."""
    state, admitted = request.app.state, getattr(request.state, "admitted", False)
    followers = state.watcher.followers if admitted else {}
    asked_for = request.query_params.get("community") or state.watcher.default
    community = getattr(request.state, "community", asked_for)
    follower = followers.get(community)
    directory = follower and getattr(request.state, "directory", follower.directory)
    named = community if follower and len(followers) > 1 else None
    shared = {
        "admitted": admitted,
        "advisor": directory.advisor if directory else None,
        "communities": list(followers),
        "community": community if follower else None,
        "named_community": named,
        "link": partial(link, community=named),
        "failing": bool(follower and status == 200 and _is_failing(follower.home)),
        "has_token": state.access.token is not None,
        "path": request.scope["path"],
        "address": address_of(request),
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(shared | context), status)


def _is_failing(home: Home) -> bool:
    try:
        return any(notice.failing for notice in notices(home))
    except WhoknowsError:  # a damaged record, which Quality names
        return True


def refusal(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    """An error as JSON for programs, and as a page for people."""
    if is_api(request):
        return JSONResponse({"detail": message}, status, headers)
    response = page(request, "error", status, code=status, message=message)
    response.headers.update(headers or {})
    return response


def is_api(request: Request) -> bool:
    return request.scope["path"].startswith(("/api/", "/openapi.json"))


def address_of(request: Request) -> str:
    """The path and query that were asked for, as a link that stays on this site."""
    query = request.scope["query_string"].decode("latin-1")
    return f"/{quote(request.scope['path'].lstrip('/'))}?{query}".removesuffix("?")


def link(path: str, /, **query: Any) -> str:
    """Ids and names go in the query, where any character is safe.

    In a template, and in the parts that it imports `with context`, a link keeps the community.
    """
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def initials(name: str) -> str:
    return "".join(re.findall(r"\b\w", name)[:2]).upper() or "?"


_TEMPLATES = Environment(
    loader=PackageLoader("whoknows.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"horizon": HORIZON.days, "lately": LATELY.days, "link": link}
_TEMPLATES.filters |= {
    "chance": chance,
    "counted": counted,
    "day": lambda time: day(time).replace(" ", "\xa0"),
    "initials": initials,
    "minute": minute,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "shell": shlex.quote,
    "span": span,
    "toml": partial(json.dumps, ensure_ascii=False),
}
_TEMPLATES.tests["web_link"] = lambda url: (url or "").startswith(("http://", "https://"))
