"""Where each person's digest goes. No message here repeats an address."""

import os
from pathlib import Path
from string import Template

import numpy as np

from whoknows.digest.roster import Roster
from whoknows.digest.sending import Channel
from whoknows.errors import WhoknowsError
from whoknows.serving.preferences import Preferences, read_preferences
from whoknows.settings.digest import DigestSettings
from whoknows.storage.workspace import Home


class AddressBook:
    """A person's own address, or else the default. A faulty one reaches nobody, and is listed."""

    def __init__(self, preferences: Preferences, roster: Roster, path: Path) -> None:
        self._own = {row: entry.send_to for row, entry in roster.entries.items() if entry.send_to}
        self._default = preferences.send_to
        owners = {
            person.send_to: f"people.{key}.send_to" for key, person in preferences.people.items()
        }
        owners[self._default] = "send_to"
        used = [address for row, address in self._own.items() if not roster.excused[row]]
        if not self._default and not self._own:
            raise WhoknowsError(
                f'Nobody has an address. Add a line such as send_to = "$DIGEST_URL" at the top of '
                f"{path}, and put an Apprise URL in that environment variable."
            )
        self._channels: dict[str | None, Channel] = {}
        self.faults: list[str] = []
        for address in dict.fromkeys(filter(None, [self._default, *used])):
            try:
                self._channels[address] = _open(address)
            except WhoknowsError as error:
                self.faults.append(f"In {path.name}, {owners[address]} {error}")

    def channel(self, person: int) -> Channel | None:
        return self._channels.get(self._own.get(person, self._default))


def _open(address: str) -> Channel:
    template = Template(address)
    if not template.is_valid():
        raise WhoknowsError("has a $ that starts no variable's name. Write a literal one as $$.")
    # A literal password could pass for a variable, so only names in capitals are repeated.
    if unset := [name for name in template.get_identifiers() if not os.environ.get(name)]:
        name = unset[0] if unset[0].isupper() else "that it names"
        raise WhoknowsError(f"needs the environment variable {name}. Set it.")
    channel = Channel(template.substitute(os.environ))
    if not channel.is_valid:
        raise WhoknowsError(
            "is not an Apprise URL. Write $NAME for an environment variable, mailtos:// for "
            "mail, and jsons:// in place of https:// for a plain webhook."
        )
    return channel


def check_addresses(home: Home, settings: DigestSettings) -> None:
    """Refuse at once what would fail at every digest."""
    preferences = read_preferences(home.preferences_file)
    entries = dict(enumerate(preferences.people.values()))
    roster = Roster(entries, np.zeros(len(entries), bool), [])
    if faults := AddressBook(preferences, roster, home.preferences_file).faults:
        raise WhoknowsError(faults[0])
