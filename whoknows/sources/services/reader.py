"""What a service's reader provides. `update.py` decides which of its calls to make."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import xxhash

from whoknows.settings.live import LiveSettings
from whoknows.sources.failures import Unavailable
from whoknows.sources.http import Client
from whoknows.sources.services.service import Service
from whoknows.sources.services.threads import Thread

DAY = 86_400
RECENT = 7 * DAY  # most edits, flags and deletions come this soon after a thread's last activity
READ_INTERVAL = 300  # the seconds between scheduled reads, by which turns and quotas are planned
_MOST_REPEATED_PAGES = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Entry:
    """A thread as a listing shows it."""

    id: str
    active: float  # its last activity, in Unix seconds
    fingerprint: str  # of all that the listing shows of it
    category: str = ""  # the id under which `Reader.categories` counts it
    excluded: str | None = None  # why it is left out without being fetched
    refetch: bool = False  # even if its fingerprint is unchanged
    item: Any = None  # for the reader's own use


@dataclass(frozen=True)
class Page:
    entries: Sequence[Entry]
    oldest: float  # the activity down to which the listing has come
    next: Any  # where it goes on, as plain JSON; None at its end


@dataclass(frozen=True)
class Category:
    public: bool | None = True  # None when only a look-up of its threads can tell
    count: int | None = None  # of its threads, by the service's own account
    count_lags: bool = False  # a cached count may not hold the newest threads yet


class Reader(ABC):
    page_size = 100
    pages_shift = False  # pages are offsets, so a listing can miss a thread while people post
    spare_calls = math.inf  # those that a quota leaves for checks that can wait

    def __init__(self, service: Service, client: Client, settings: LiveSettings) -> None:
        self.service = service
        self.client = client
        self.memo: dict[str, Any] = {}  # plain JSON, which is kept from one read to the next

    @abstractmethod
    def page(self, position: Any, since: float = 0) -> Page:
        """A page of the listing, latest activity first. The first has the position None."""

    @abstractmethod
    def find(self, ids: Sequence[str]) -> Sequence[Entry]:
        """Those of up to `page_size` threads that the service still shows."""

    @abstractmethod
    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        """Each of these threads, whole."""

    def categories(self, ids: Collection[str]) -> dict[str, Category]:
        """What the service says of these categories, where it says anything."""
        return {}


class LoopGuard:
    """Stops a listing that goes round in circles."""

    def __init__(self) -> None:
        self._pages: set[int] = set()
        self._repeats = 0

    def saw(self, ids: Iterable[object]) -> None:
        page = hash(frozenset(ids))
        self._repeats = self._repeats + 1 if page in self._pages else 0
        self._pages.add(page)
        if self._repeats > _MOST_REPEATED_PAGES:
            raise Unavailable("The service sends the same page over and over. Run again later.")


def fingerprint(*shown: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(shown).encode())


def chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def in_turn(items: Sequence[Item], size: int, now: float) -> Sequence[Item]:
    """The few whose turn it is. The clock decides, so that nothing has to be stored."""
    turns = chunks(items, size)
    return turns[int(now // READ_INTERVAL) % len(turns)] if turns else []
