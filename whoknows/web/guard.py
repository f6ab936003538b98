"""The checks that every request passes first, and the headers that every reply carries."""

import time
from collections import Counter
from collections.abc import Sequence

from fastapi import HTTPException, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whoknows.web.access import Access
from whoknows.web.rendering import is_api, refusal
from whoknows.web.sign_in import sign_in_form

MOST_BYTES = 16_000_000  # holds the longest question, even if each character is escaped as 12 bytes
MOST_PER_MINUTE = 6000  # requests from one address, except on loopback
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # an opt-out holds from the next look at a page
}
_TOO_LARGE = f"The request is larger than {MOST_BYTES:,} bytes. Send less at a time."
_WRONG_HOST = "This server answers only to its own name. Open it as localhost or 127.0.0.1."


class Guard:
    """The `public` routes need no token. Every other check holds for them too."""

    def __init__(self, app: ASGIApp, access: Access, public: Sequence[BaseRoute]) -> None:
        self._app = app
        self._access = access
        self._public = public
        self._minute = 0
        self._requests: Counter[str | None] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        respond = self._objection(Request(scope)) or self._app
        return await respond(scope, _limited(receive), send_with_headers)

    def _objection(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._access.knows_host(headers.get("host", "")):
            return PlainTextResponse(_WRONG_HOST, 400)
        request.state.admitted = self._access.admits(request)
        if not self._access.loopback and self._count(request) > MOST_PER_MINUTE:
            message = f"More than {MOST_PER_MINUTE:,} requests came in a minute. Wait a minute."
            return refusal(request, 429, message, {"Retry-After": "60"})
        if not request.state.admitted and not self._is_public(request.scope):
            if not is_api(request):
                return sign_in_form(request)
            message = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
            return refusal(request, 401, message, {"WWW-Authenticate": "Bearer"})
        if request.method == "POST" and headers.get("sec-fetch-site") == "cross-site":
            return refusal(request, 403, "Another site sent this form. Use the one on this site.")
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return refusal(request, 413, _TOO_LARGE)
        return None

    def _is_public(self, scope: Scope) -> bool:
        return any(route.matches(scope)[0] is Match.FULL for route in self._public)

    def _count(self, request: Request) -> int:
        """The requests from this one's address in the clock's current minute."""
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._requests = minute, Counter()
        address = request.client.host if request.client else None
        self._requests[address] += 1
        return self._requests[address]


def _limited(receive: Receive) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    size = 0

    async def receive_counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MOST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_counted
