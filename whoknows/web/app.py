"""The application: its routes, its guard, and what each kind of error looks like."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Mount

from whoknows.errors import WhoknowsError
from whoknows.serving.requests import BadRequest
from whoknows.storage.status import notices
from whoknows.web import api, ask, health, impact, pages, quality, sign_in, volunteer
from whoknows.web.access import Access
from whoknows.web.batching import Batcher
from whoknows.web.directory import NobodyFound
from whoknows.web.guard import HEADERS, Guard
from whoknows.web.rendering import is_api, link, page, refusal
from whoknows.web.watcher import NoModel, NoSuchCommunity, Watcher, WhichCommunity

ROUTERS = api.router, ask.router, pages.router, quality.router, impact.router
# These need no operator's token, so each decides for itself what it shows, and to whom.
PUBLIC_ROUTERS = ask.public_router, health.router, sign_in.router, volunteer.router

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
            BadRequest: _mistaken,
            WhichCommunity: _which_community,
            WhoknowsError: _unavailable,
            Exception: _failed,
        },
    )
    app.state.watcher, app.state.access = watcher, access
    app.state.batcher, app.state.long_questions = Batcher(), ask.LongQuestions()
    for router in (*ROUTERS, *PUBLIC_ROUTERS):
        app.include_router(router)
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.routes.append(static)
    public = [static, *(route for router in PUBLIC_ROUTERS for route in router.routes)]
    app.add_middleware(Guard, access=access, public=public)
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


async def _mistaken(request: Request, error: BadRequest) -> Response:
    return refusal(request, 422, str(error))


async def _which_community(request: Request, error: WhichCommunity) -> Response:
    """People are offered the same page for each community."""
    unknown = isinstance(error, NoSuchCommunity)
    if not request.state.admitted:
        return refusal(request, 404, _PLAINER[404])
    if is_api(request):
        return refusal(request, 404 if unknown else 422, str(error))
    choices = {
        name: link(request.scope["path"], **{**request.query_params, "community": name})
        for name in request.app.state.watcher.followers
    }
    return page(request, "communities", 404 if unknown else 200, choices=choices, unknown=unknown)


async def _unavailable(request: Request, error: WhoknowsError) -> Response:
    """The request is sound, but the workspace needs a model or mending."""
    if not request.state.admitted:
        return refusal(request, 503, "whoknows cannot answer just now. Try again later.")
    if isinstance(error, NoModel) and not is_api(request):
        watcher = request.app.state.watcher
        homes = [home for home in watcher.workspace.homes() if watcher.only in (None, home.name)]
        found = [notice for home in homes for notice in notices(home)]
        return page(request, "waiting", 503, watcher=watcher, notices=found)
    return refusal(request, 503, str(error))


async def _failed(request: Request, _: Exception) -> Response:
    message = "whoknows failed on this request. The server's log has the cause."
    return refusal(request, 500, message, HEADERS)  # this reply is sent from outside the guard
