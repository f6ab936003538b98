"""What a live service's module provides, and what it is given. Light enough for `locate`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError

from whoknows.sources.failures import Unavailable, WrongAddress
from whoknows.sources.services.threads import Thread


@dataclass(frozen=True)
class Service:
    kind: str  # its name in `locate.SERVICES`
    name: str
    site_url: str
    api_url: str
    scope: Mapping[str, str] = field(default_factory=dict)  # the site, team, tag or category

    @property
    def identity(self) -> str:
        """Whose history this is, by whichever address it is reached."""
        scope = "".join(f" {name}={value}" for name, value in sorted(self.scope.items()))
        return f"{self.kind} {self.site_url.partition('://')[2]}{scope}"


def folder_name(*parts: str | None) -> str:
    """The parts that are given, as one name that is safe in a path."""
    joined = "-".join(filter(None, parts)).lower()
    return re.sub(r"[^\w.+-]+", "-", joined).strip(".-")[:120]


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""))


@dataclass(frozen=True)
class Access:
    """How to call a service. `headers` and `params` carry the secret."""

    secret: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    params: Mapping[str, str] = field(default_factory=dict, repr=False)
    pace: float = 0  # least seconds between calls


class Paging:
    """Stops a listing that goes round in circles."""

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._idle_pages = 0

    def saw(self, ids: Iterable[object]) -> None:
        before = len(self._seen)
        self._seen.update(ids)
        self._idle_pages = self._idle_pages + 1 if len(self._seen) == before else 0
        if self._idle_pages > 3:
            raise Unavailable("The service sends the same page over and over. Run again later.")


class Shape(BaseModel):
    """The fields of a reply that we rely on."""

    model_config = ConfigDict(defer_build=True)


Parsed = TypeVar("Parsed", bound=Shape)
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    content: bytes

    def parse(self, shape: type[Parsed]) -> Parsed:
        """The reply's JSON. The parser refuses nesting past 200 levels."""
        try:
            return shape.model_validate_json(self.content)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
            raise WrongAddress(f"its reply is not what the API documents ({cause})") from None


class Caller(Protocol):
    """The HTTP client, as a service's module sees it."""

    def call(
        self,
        url: str,
        read: Callable[[Reply], Outcome],
        params: Mapping[str, Any] | None = None,
        json: Callable[[], Any] | None = None,
    ) -> Outcome: ...

    def wait(self, seconds: float, cause: str) -> None: ...

    def seconds_until(self, moment: float) -> float: ...


@dataclass(frozen=True)
class Entry:
    """A thread as a listing shows it."""

    id: str
    active: float  # its last activity, in Unix seconds
    signs: Sequence[object]  # whatever else changes when the thread does
    item: Any = None  # for the reader's own use


@dataclass(frozen=True)
class Page:
    entries: Sequence[Entry]
    next: Any  # where the listing goes on, as plain JSON; None at its end


class Reader(Protocol):
    """A service's calls. `live.batches` decides which to make."""

    page_size: int
    pages_shift: bool  # pages are offsets, so a listing can miss a thread while people post

    def page(self, floor: float, position: Any) -> Page:
        """A page of the threads active since `floor`; the first when `position` is None."""

    def threads(self, entries: Sequence[Entry]) -> Iterator[Thread]:
        """Each listed thread, whole."""

    def look_up(self, ids: Sequence[str]) -> Iterator[Thread]:
        """Each thread that a listing no longer shows: whole, or left out if it is gone."""
