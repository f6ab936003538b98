"""Reading from a forum's API."""

from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.http import Client, Parsed, Reply
from whoknows.sources.services.discourse import KEY_HOST, SECRET
from whoknows.sources.services.service import Service


class BadRequest(WhoknowsError):
    """The forum rejects a parameter."""


class Api:
    def __init__(self, service: Service, client: Client) -> None:
        self._service = service
        self._client = client
        self.has_key = client.has_secret

    def get(
        self, path: str, payload: type[Parsed], params: dict[str, Any] | None = None
    ) -> Parsed | None:
        """None for what is missing or forbidden: a forum does not always tell the two apart."""

        def read(reply: Reply) -> Parsed | None:
            if reply.status in (403, 404, 410):
                return None
            if reply.status == 400:
                raise BadRequest(f"{self._service.site_url} answers {path} with HTTP 400.")
            if reply.status != 200:
                raise self.refusal()
            return reply.parse(payload)

        return self._client.call(f"{self._service.api_url}/{path}", read, params)

    def refusal(self) -> WhoknowsError:
        return WhoknowsError(
            f"{self._service.site_url} is not a Discourse forum that is open to read. Check the "
            f"URL. For a private forum set {SECRET}, DISCOURSE_API_USERNAME and {KEY_HOST}; "
            "for another kind of service set live.service; for a file, download it first."
        )
