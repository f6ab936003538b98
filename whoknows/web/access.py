"""Who is let in."""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass, field

from fastapi import Request, Response

from whoknows.errors import WhoknowsError

SESSION_SECONDS = 14 * 86_400
SHORTEST_TOKEN = 16
_MAKE_ONE = "Set WHOKNOWS_TOKEN to a long random secret, such as `openssl rand -hex 24` prints."


@dataclass(frozen=True)
class Access:
    loopback: bool
    token: str | None = field(repr=False)
    host: str  # as the user named it
    _sessions: dict[str, float] = field(default_factory=dict, repr=False)  # and when each ends

    def __post_init__(self) -> None:
        if self.token is None:
            if not self.loopback:
                raise WhoknowsError(
                    f"Other machines can reach {self.host}, so it needs a token. {_MAKE_ONE}"
                )
        elif len(self.token) < SHORTEST_TOKEN or not self.token.isascii():
            raise WhoknowsError(
                f"The token must have {SHORTEST_TOKEN} or more characters, all ASCII. {_MAKE_ONE}"
            )

    def knows_host(self, header: str) -> bool:
        """Another site's page could reach loopback by pointing a name of its own at it."""
        name, _, port = header.lower().rpartition(":")
        name = name if port.isdigit() else header.lower()
        return not self.loopback or name in ("localhost", "127.0.0.1", "[::1]", self.host.lower())

    def admits(self, request: Request) -> bool:
        if self.token is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(given)
        return time.time() < self._sessions.get(request.cookies.get(_cookie(request), ""), 0)

    def is_token(self, given: str) -> bool:
        return self.token is not None and _same(given.strip(), self.token)

    def sign_in(self, request: Request, response: Response) -> None:
        now, session = time.time(), secrets.token_urlsafe()
        for ended in [old for old, ends in self._sessions.items() if ends <= now]:
            del self._sessions[ended]
        self._sessions[session] = now + SESSION_SECONDS
        https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response.set_cookie(
            _cookie(request), session, SESSION_SECONDS, secure=https, httponly=True, samesite="lax"
        )

    def sign_out(self, request: Request, response: Response) -> None:
        self._sessions.pop(request.cookies.get(_cookie(request), ""), None)
        response.delete_cookie(_cookie(request))


def _cookie(request: Request) -> str:
    """Browsers share cookies among a host's ports, so the name tells its servers apart.

    The ports differ as browsers name them for containers, and as servers do behind a proxy.
    """
    named = request.headers.get("host", "").rpartition(":")[2]
    _, own = request.scope["server"]
    return f"whoknows_session_{named if named.isdecimal() else ''}_{own}"


def _same(given: str, secret: str) -> bool:
    """In a time that tells nothing of the secret, not even its length."""
    return hmac.compare_digest(
        *(hashlib.sha256(text.encode()).digest() for text in (given, secret))
    )
