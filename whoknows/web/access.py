"""Who is let in."""

import hashlib
import hmac
import time
from dataclasses import dataclass, field

from fastapi import Request

from whoknows.errors import WhoknowsError

COOKIE = "whoknows_session"
SESSION_SECONDS = 14 * 86_400
SHORTEST_TOKEN = 16
_MAKE_ONE = "Set WHOKNOWS_TOKEN to a long random secret, such as `openssl rand -hex 24` prints."


@dataclass(frozen=True)
class Access:
    loopback: bool
    token: str | None = field(repr=False)
    host: str  # as the user named it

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
        session = request.cookies.get(COOKIE, "")
        ends = session.partition(".")[0]
        return _same(session, self._signed(ends)) and time.time() < int(ends)

    def is_token(self, given: str) -> bool:
        return self.token is not None and _same(given.strip(), self.token)

    def new_session(self) -> str:
        """A cookie's value: its end, signed. It holds no token, and a new token voids it."""
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def _signed(self, ends: str) -> str:
        signature = hmac.digest(str(self.token).encode(), f"session {ends}".encode(), "sha256")
        return f"{ends}.{signature.hex()}"


def _same(given: str, secret: str) -> bool:
    """In a time that tells nothing of the secret, not even its length."""
    return hmac.compare_digest(
        *(hashlib.sha256(text.encode()).digest() for text in (given, secret))
    )
