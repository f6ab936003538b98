"""Templates, and how they write numbers, dates and links."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.report.formats import chance
from whoknows.serving.catalogue import LATELY

_UNITS = {"year": 365.25 * 86_400, "month": 30.44 * 86_400, "day": 86_400, "hour": 3600}


def page(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    """Whoever has not been let in learns nothing of the community, not even its name."""
    state, admitted = request.app.state, getattr(request.state, "admitted", False)
    directory = getattr(request.state, "directory", state.watcher.directory)
    html = _TEMPLATES.get_template(f"{name}.html").render(
        admitted=admitted,
        advisor=directory.advisor if directory and admitted else None,
        has_token=state.access.token is not None,
        path=request.scope["path"],
        **context,
    )
    return HTMLResponse(html, status)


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


def link(path: str, **query: Any) -> str:
    """Ids and names go in the query, where any character is safe."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def counted(number: float, one: str, many: str | None = None) -> str:
    return f"{number:,.10g} {one if number == 1 else many or f'{one}s'}"


def day(time: datetime | str) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time.day}\xa0{time:%b}\xa0{time.year}"


def initials(name: str) -> str:
    return "".join(re.findall(r"\b\w", name)[:2]).upper() or "?"


def span(length: timedelta) -> str:
    """In the largest unit of which there are two."""
    seconds = length.total_seconds()
    for unit, size in _UNITS.items():
        if seconds >= 2 * size:
            return counted(seconds // size, unit)
    return counted(max(1, seconds // 60), "minute")


_TEMPLATES = Environment(
    loader=PackageLoader("whoknows.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"lately": LATELY.days, "link": link}
_TEMPLATES.filters |= {
    "chance": chance,
    "counted": counted,
    "day": day,
    "initials": initials,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "span": span,
}
