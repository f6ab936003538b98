"""Whom each name in the preferences has matched, so that it still does after a rename.

Names are kept as checksums: one that is taken out of the preferences is gone from the workspace.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from whoknows.storage.files import checksum, locked, now
from whoknows.storage.workspace import Home, read_json, write_json


@dataclass(frozen=True)
class Named:
    _matches: dict[str, dict[str, str]]  # by a name's checksum, then by user id: since when

    @classmethod
    def read(cls, home: Home) -> "Named":
        path = home.named_file
        return cls(read_json(path, _parse) if path.exists() else {})

    def __getitem__(self, name: str) -> dict[str, str]:
        """The ids that it has matched, each with the time when it first did."""
        return self._matches.get(_key(name), {})


def remember(home: Home, matches: Mapping[str, Iterable[str]]) -> None:
    """Add to the ids of these names."""
    with locked(home.state / ".named.lock"):
        old = Named.read(home)
        new = old._matches | {
            _key(name): dict.fromkeys(ids, now()) | old[name] for name, ids in matches.items()
        }
        if new != old._matches:
            write_json(home.named_file, {"version": 1, "names": new})


def _key(name: str) -> str:
    return checksum(name.encode())


def _parse(stored: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {name: dict(ids) for name, ids in stored["names"].items()}
