"""Trading the token for a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from whoknows.web.rendering import address_of, link, page

SIGN_IN = "/sign-in"

router = APIRouter(include_in_schema=False)


def sign_in_form(request: Request, then: str | None = None, wrong: bool = False) -> Response:
    """The form, which leads on to `then`, or else to the page that was asked for."""
    if then is None:
        then = address_of(request) if request.method == "GET" else "/"
    response = page(request, "sign_in", 401, then=then, wrong=wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@router.get(SIGN_IN)
async def offer(request: Request, then: str = "/", wrong: bool = False) -> Response:
    return _lead_to(then) if request.state.admitted else sign_in_form(request, then, wrong)


@router.post(SIGN_IN)
async def sign_in(
    request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    """It always leads on to a link, so that Back never meets a form to send again."""
    if not request.app.state.access.is_token(token):
        return _lead_to(link(SIGN_IN, then=then, wrong=True))
    response = _lead_to(then)
    request.app.state.access.sign_in(request, response)
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = _lead_to("/")
    request.app.state.access.sign_out(request, response)
    return response


def _lead_to(address: str) -> Response:
    on_this_site = re.fullmatch(r"(/|(/[\w-]+)+)(\?.*)?", address)
    return RedirectResponse(address if on_this_site else "/", 303)
