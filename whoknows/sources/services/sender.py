"""What a service's sender provides. A message is written once, and never retried."""

import re
from abc import ABC, abstractmethod
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.failures import MaybeSent, NotSent, RetryCall
from whoknows.sources.http import Client, Reply
from whoknows.sources.services.messages import Message, markdown
from whoknows.sources.services.service import Service

MOST_CHARACTERS = 30_000  # Discourse takes 32,000 by default, and GitHub 65,536
_HANDLE = re.compile(r"\w[\w.-]*")  # anything more could name a second person, a team or an address
# With these, a host says that it did not act. Any other status may come after it did.
_REFUSED = (301, 307, 308, 400, 401, 403, 404, 405, 410, 413, 422, 429)


class Sender(ABC):
    is_private: bool  # whether only the recipient can read the message

    def __init__(self, service: Service, client: Client) -> None:
        self.service = service
        self.client = client

    def text(self, message: Message) -> str:
        """What `send` would post. It calls nothing."""
        if not _HANDLE.fullmatch(message.handle):
            raise NotSent(f"{message.handle!r} is not the name of one user.")
        text = markdown(message, mention=not self.is_private)
        if len(text) > MOST_CHARACTERS:
            raise NotSent(f"The message is longer than {MOST_CHARACTERS:,} characters.")
        return text

    def check(self, message: Message) -> None:
        """All of `send` but the write, for a dry run. Raises `NotSent`."""
        self._prepared(message)

    def send(self, message: Message) -> None:
        """Returns if the service took the message. Raises `NotSent` or `MaybeSent`."""
        reply = self.client.post_once(*self._prepared(message))
        if reply.status in _REFUSED:
            raise NotSent(self._refusal(reply))
        try:
            is_taken = reply.status == 200 and self._is_taken(reply)
        except RetryCall:
            is_taken = False
        if not is_taken:
            raise MaybeSent(f"{self.service.site_url} gave no clear answer (HTTP {reply.status}).")

    def _prepared(self, message: Message) -> tuple[str, Any]:
        try:
            return self._request(message, self.text(message))
        except WhoknowsError as error:
            raise NotSent(str(error)) from None

    @abstractmethod
    def _request(self, message: Message, text: str) -> tuple[str, Any]:
        """The URL and the JSON to post, once reads have shown that the recipient is right."""

    @abstractmethod
    def _is_taken(self, reply: Reply) -> bool:
        """Of a reply with status 200. Raises `NotSent` if it is a refusal."""

    @abstractmethod
    def _refusal(self, reply: Reply) -> str:
        """Why the service refused, and what to do."""


def wrong_recipient(message: Message) -> NotSent:
    """A handle can be given up and taken by someone else, who must not get the message."""
    return NotSent(f"@{message.handle} is not, or no longer, the name of user {message.user_id}.")
