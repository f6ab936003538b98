"""Queries to the GraphQL API, whose errors come in a reply's body."""

from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import RetryCall
from whoknows.sources.http import Client, Parsed, Reply
from whoknows.sources.services.github import SECRET, schema
from whoknows.sources.services.service import Service

RATE_LIMITS = ("RATE_LIMITED", "RATE_LIMIT")
REFUSALS = ("NOT_FOUND", "FORBIDDEN", "INSUFFICIENT_SCOPES")
_POSTS_PER_PAGE = 32
_PAUSE_WHEN_LIMITED = 60


class Api:
    def __init__(self, service: Service, client: Client, secret: str = SECRET) -> None:
        self._service = service
        self._client = client
        self._secret = secret
        self.origin, owner, name = service.site_url.rsplit("/", 2)
        self.repository = {"owner": owner, "name": name}

    def query(
        self,
        query: str,
        payload: type[Parsed],
        variables: dict[str, Any],
        size: int = _POSTS_PER_PAGE,
    ) -> Parsed:
        """Each retry asks for pages half as long, as a query that times out will do so again."""
        sizes = (max(1, size >> tries) for tries in range(64))
        return self._client.call(
            self._service.api_url,
            lambda reply: self._read(reply, payload),
            json=lambda: {"query": query, "variables": {**variables, "size": next(sizes)}},
        )

    def _read(self, reply: Reply, payload: type[Parsed]) -> Parsed:
        if reply.status == 403:
            self._obey_rate_limit(reply)
        if reply.status != 200:
            raise self._refusal(f"HTTP {reply.status}")
        for error in reply.parse(schema.Outcome).errors:
            if error.type == "NOT_FOUND" and (len(error.path) == 2 or error.path == ("user",)):
                continue  # one thread or user is gone
            self._obey_rate_limit(reply, error.type)
            cause = repr(error.message[:200])
            if error.type in REFUSALS and error.path[:1] != ("node",):
                raise self._refusal(cause)
            raise RetryCall(cause)  # data beside an error is partial, and must not be stored
        return reply.parse(schema.Data[payload]).data  # type: ignore[valid-type]

    def _obey_rate_limit(self, reply: Reply, error_type: str = "") -> None:
        reset = reply.headers.get("x-ratelimit-reset", "")
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            raise RetryCall("its hourly limit is spent", self._client.seconds_until(int(reset)) + 1)
        after = reply.headers.get("retry-after", "")
        # GitHub documents no sign of a secondary limit but its message.
        if after or error_type in RATE_LIMITS or b"secondary rate limit" in reply.content:
            wait = int(after) if after.isdecimal() else _PAUSE_WHEN_LIMITED
            raise RetryCall("it limits the rate of calls", wait)

    def _refusal(self, cause: str) -> WhoknowsError:
        return WhoknowsError(
            f"GitHub does not show {self._service.site_url} ({cause}). Check the URL, and that "
            f"{self._secret} is valid and may read it."
        )
