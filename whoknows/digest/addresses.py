"""Where each person's digest goes. No message here repeats an address."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from string import Template
from typing import TYPE_CHECKING

from whoknows.digest.channels import AppriseChannel, Channel, SiteChannel
from whoknows.digest.sending import Address
from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import Person, read_preferences
from whoknows.settings import Settings
from whoknows.storage.workspace import Home

if TYPE_CHECKING:
    from whoknows.sources.services.sender import Sender


class AddressBook:
    """A person's own address, or else the community's site, or else the default address.

    A faulty address reaches nobody, and is listed.
    """

    def __init__(self, home: Home, sender: "Sender | None") -> None:
        path, self._sender = home.preferences_file, sender
        preferences = read_preferences(path)
        self._default = preferences.send_to
        own = {key: one.send_to for key, one in preferences.people.items() if one.send_to}
        if not (self._default or own or sender):
            raise WhoknowsError(
                f'Nobody has an address. Add a line such as send_to = "$DIGEST_URL" at the top of '
                f"{path}, and put an Apprise URL in that environment variable. On Discourse or "
                "GitHub, you can set digest.discourse_messages or digest.github_mentions instead."
            )
        self._users = Counter(map(_expanded, filter(None, [self._default, *own.values()])))
        owners = {own[key]: f"people.{key}.send_to" for key in own.keys() - preferences.opt_outs}
        if self._default:
            owners[self._default] = "send_to"
        self._addresses: dict[str | None, Address] = {}
        self.faults: list[str] = []
        for address, owner in sorted(owners.items()):
            try:
                self._addresses[address] = _open(address)
            except WhoknowsError as error:
                self.faults.append(f"In {path.name}, {owner} {error}")

    def channel(self, entry: Person | None, handle: str | None) -> Channel | None:
        if entry and entry.send_to:
            if not (address := self._addresses.get(entry.send_to)):
                return None
            is_private = address.is_personal if entry.private is None else entry.private
            return AppriseChannel(
                address, is_private and self._users[_expanded(entry.send_to)] == 1
            )
        if self._sender and handle:
            return SiteChannel(self._sender, handle)
        address = self._addresses.get(self._default)
        return AppriseChannel(address, is_private=False) if address else None


@contextmanager
def address_book(home: Home, source: str, settings: Settings) -> Iterator[AddressBook]:
    digest = settings.digest
    turned_on = {"discourse": digest.discourse_messages, "github": digest.github_mentions}
    if any(turned_on.values()) and "://" in source:
        from whoknows.sources.locate import locate  # these are slow to import
        from whoknows.sources.services.connect import open_sender
        from whoknows.sources.services.service import Service

        service = locate(source, settings)
        if isinstance(service, Service) and turned_on.get(service.kind):
            with open_sender(service, settings.live) as sender:
                yield AddressBook(home, sender)
            return
    yield AddressBook(home, None)


def check_addresses(home: Home, source: str, settings: Settings) -> None:
    """Refuse at once what would fail at every digest."""
    with address_book(home, source, settings) as book:
        if book.faults:
            raise WhoknowsError(book.faults[0])


def _expanded(address: str) -> str:
    return Template(address).safe_substitute(os.environ).strip()


def _open(address: str) -> Address:
    template = Template(address)
    if not template.is_valid():
        raise WhoknowsError("has a $ that starts no variable's name. Write a literal one as $$.")
    # A literal password could pass for a variable, so only names in capitals are repeated.
    if unset := [name for name in template.get_identifiers() if not os.environ.get(name)]:
        name = unset[0] if unset[0].isupper() else "that it names"
        raise WhoknowsError(f"needs the environment variable {name}. Set it.")
    opened = Address(template.substitute(os.environ))
    if not opened.is_valid:
        raise WhoknowsError(
            "is not an Apprise URL. Write $NAME for an environment variable, mailtos:// for "
            "mail, and jsons:// in place of https:// for a plain webhook."
        )
    return opened
