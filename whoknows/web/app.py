"""The application: its routes, its guard, and what each kind of error looks like."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from whoknows.errors import WhoknowsError
from whoknows.web import api, pages, sign_in
from whoknows.web.access import Access
from whoknows.web.directory import NobodyFound
from whoknows.web.guard import HEADERS, Guard
from whoknows.web.rendering import is_api, page, refusal
from whoknows.web.watcher import NoModel, Watcher

_PLAINER = {
    404: "There is nothing at this address. Check it for a slip.",
    405: "This address does not take that method. /docs lists what it takes.",
}


def create_app(watcher: Watcher, access: Access) -> FastAPI:
    app = FastAPI(
        title="whoknows",
        summary="Who in a community should answer a question, and why.",
        version=version("whoknows"),
        docs_url=None,  # both of FastAPI's viewers load from other hosts
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            HTTPException: _refused,
            RequestValidationError: _invalid,
            NobodyFound: _nobody,
            WhoknowsError: _unavailable,
            Exception: _failed,
        },
    )
    app.state.watcher, app.state.access = watcher, access
    for part in (api, pages, sign_in):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Guard, access=access)
    return app


async def _refused(request: Request, error: HTTPException) -> Response:
    status = error.status_code
    return refusal(request, status, _PLAINER.get(status, error.detail), error.headers)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Name the first problem. FastAPI's own reply would repeat the input, however large."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"][1:]))
    if problem["type"] == "json_invalid" or isinstance(error.body, bytes):
        message = "The body is not JSON. Send JSON, with `Content-Type: application/json`."
    else:
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        message = f"{f'`{field}`' if field else 'The body'} is not valid. {reason}."
    return refusal(request, 422, message)


async def _nobody(request: Request, error: NobodyFound) -> Response:
    return refusal(request, 404, str(error))


async def _unavailable(request: Request, error: WhoknowsError) -> Response:
    """The request is sound, but the workspace needs a model or mending."""
    if isinstance(error, NoModel) and not is_api(request):
        return page(request, "waiting", 503)
    return refusal(request, 503, str(error))


async def _failed(request: Request, _: Exception) -> Response:
    message = "whoknows failed on this request. The server's log has the cause."
    return refusal(request, 500, message, HEADERS)  # this reply is sent from outside the guard
