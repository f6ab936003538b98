"""Trading the token for a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from whoknows.web.access import COOKIE, SESSION_SECONDS
from whoknows.web.rendering import page

SIGN_IN = "/sign-in"

router = APIRouter(include_in_schema=False)


def sign_in_form(request: Request, then: str | None = None, wrong: bool = False) -> Response:
    """The form, which leads on to `then`, or else to the page that was asked for."""
    if then is None:
        then = f"{request.scope['path']}?{request.scope['query_string'].decode()}".rstrip("?")
    response = page(request, "sign_in", 401, then=then, wrong=wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@router.get(SIGN_IN)
def offer(request: Request) -> Response:
    return RedirectResponse("/", 303) if request.state.admitted else sign_in_form(request, "/")


@router.post(SIGN_IN)
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    access = request.app.state.access
    if not access.is_token(token):
        return sign_in_form(request, then, wrong=True)
    on_this_site = re.fullmatch(r"/[a-z]*(\?.*)?", then)
    response = RedirectResponse(then if on_this_site else "/", 303)
    https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        COOKIE, access.new_session(), SESSION_SECONDS, secure=https, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response
