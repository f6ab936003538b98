"""Sends a private message on a forum."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import NotSent, RetryCall
from whoknows.sources.http import Payload, Reply
from whoknows.sources.services import discourse
from whoknows.sources.services.messages import SIGNATURE, Message, one_line
from whoknows.sources.services.sender import Sender, wrong_recipient
from whoknows.sources.services.service import Access, Service

WRITE_KEY = "DISCOURSE_WRITE_KEY"
_WRITE_USERNAME = "DISCOURSE_WRITE_USERNAME"
_LONGEST_TITLE = 255


class _User(Payload):
    id: int


class _Profile(Payload):
    user: _User


class _Created(Payload):
    id: int | None = None
    action: str | None = None  # "enqueued" while it waits for a moderator
    errors: tuple[str, ...] = ()


def write_access(service: Service) -> Access:
    access = discourse.access(service, WRITE_KEY, _WRITE_USERNAME)
    if not access.secret:
        raise WhoknowsError(
            f"To send private messages, put an API key in {WRITE_KEY}, its user in "
            f"{_WRITE_USERNAME} and the forum's host in {discourse.KEY_HOST}."
        )
    return access


class DiscourseSender(Sender):
    is_private = True

    def _request(self, message: Message, text: str) -> tuple[str, Any]:
        def read(reply: Reply) -> int | None:
            if reply.status not in (200, 404):
                raise NotSent(self._refusal(reply))
            return reply.parse(_Profile).user.id if reply.status == 200 else None

        api_url = self.service.api_url
        user_id = self.client.call(f"{api_url}/u/{quote(message.handle)}.json", read)
        if str(user_id) != message.user_id:
            raise wrong_recipient(message)
        return f"{api_url}/posts.json", {
            "archetype": "private_message",
            "target_recipients": message.handle,
            "title": one_line(message.subject)[:_LONGEST_TITLE] or SIGNATURE,  # never Markdown
            "raw": text,
        }

    def _is_taken(self, reply: Reply) -> bool:
        created = reply.parse(_Created)
        return created.id is not None or created.action == "enqueued"

    def _refusal(self, reply: Reply) -> str:
        cause = f"HTTP {reply.status}"
        with suppress(RetryCall):
            cause += "".join(f", {error[:200]!r}" for error in reply.parse(_Created).errors[:1])
        advice = f" Check that {WRITE_KEY} has the scopes topics: write and users: show."
        return f"{self.service.site_url} refused ({cause}).{advice * (reply.status in (401, 403))}"
