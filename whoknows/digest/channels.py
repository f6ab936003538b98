"""The ways in which a digest reaches a person: through Apprise, or on the community's own site."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from whoknows.digest.links import STOP
from whoknows.digest.messages import Digest
from whoknows.digest.sending import Address
from whoknows.sources.failures import NotSent
from whoknows.sources.services.messages import Message

if TYPE_CHECKING:
    from whoknows.sources.services.sender import Sender

QUESTIONS_PER_POST = 15  # so that a private message stays far below a forum's limit of length


class Channel(ABC):
    is_private: bool  # only the person reads it, so it may carry the link to their page

    @property
    @abstractmethod
    def name(self) -> str:
        """For the operator. It never holds an address."""

    @property
    @abstractmethod
    def destination(self) -> object:
        """What several people's channels share, and what may be down for all of them."""

    @abstractmethod
    def parts(self, digest: Digest) -> Iterator[Digest]:
        """Its messages."""

    @abstractmethod
    def send(self, part: Digest) -> None:
        """Raises `NotSent`, or `MaybeSent` if it must not be tried again."""

    @abstractmethod
    def check(self, part: Digest) -> None:
        """As much of `send` as can be tried without sending."""


@dataclass
class AppriseChannel(Channel):
    address: Address
    is_private: bool

    @property
    def name(self) -> str:
        return "a private address" if self.is_private else "a shared address"

    @property
    def destination(self) -> object:
        return self.address

    def parts(self, digest: Digest) -> Iterator[Digest]:
        return digest.parts(lambda part: self.address.fits(part.title(), part.text()))

    def send(self, part: Digest) -> None:
        is_mail = re.fullmatch(r"[\w.+-]+@[\w.-]+", part.contact, re.ASCII)
        by_mail = f"mailto:{part.contact}?subject=Stop%20whoknows" if is_mail else None
        unsubscribe = part.link + STOP if part.link else by_mail
        if reason := self.address.send(part.title(), part.text(), unsubscribe):
            raise NotSent(f"{reason[0].upper()}{reason[1:]}. Check the address and the service.")

    def check(self, part: Digest) -> None:
        """Apprise can tell nothing beyond whether an address is well formed."""


@dataclass
class SiteChannel(Channel):
    """A private message on a forum, or else a mention in the question's own thread."""

    sender: "Sender"
    handle: str

    def __post_init__(self) -> None:
        self.is_private = self.sender.is_private

    @property
    def name(self) -> str:
        return "a private message" if self.is_private else "a mention in the thread"

    @property
    def destination(self) -> object:
        return self.sender

    def parts(self, digest: Digest) -> Iterator[Digest]:
        most = QUESTIONS_PER_POST if self.is_private else 1
        return digest.parts(lambda part: len(part.items) <= most)

    def send(self, part: Digest) -> None:
        self.sender.send(self._message(part))

    def check(self, part: Digest) -> None:
        self.sender.check(self._message(part))

    def _message(self, part: Digest) -> Message:
        groups = part.paragraphs() if self.is_private else part.paragraphs_in_thread()
        paragraphs = list(chain.from_iterable(groups))
        return Message(part.user_id, self.handle, paragraphs, part.title(), part.items[0].id)
