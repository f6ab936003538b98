"""What is remembered of a service from one read to the next."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from whoknows.sources.services.threads import Thread


class ThreadState(NamedTuple):
    active: float = 0  # its last activity, in Unix seconds
    fingerprint: str = ""  # of its entry in a listing; empty when it has to be fetched again
    category: str = ""
    listed: bool = False  # False once it is withdrawn


class Scan(BaseModel):
    """How far a walk down the listing has come."""

    position: Any = None  # of its next page
    reached: float | None = None  # the oldest activity that it has listed
    ties: list[str] = []  # the threads that it listed at just that moment
    newest: float = 0  # the latest activity that it has listed, but for any in the future
    entries: int = 0
    is_repeat: bool = False


class CategoryState(BaseModel):
    public: bool | None
    count: int | None = None  # by the service's account
    stored: int = 0  # how many of its threads were listed at that time


class Cursor(BaseModel):
    """Where to go on from. It never holds a secret."""

    watermark: float = 0  # all activity before this moment has been read
    unfinished: Scan | None = None  # a scan for new activity that was interrupted
    recheck: Scan = Scan()
    recheck_started: float | None = None
    rechecks_done: int = 0
    categories: dict[str, CategoryState] = {}
    memo: dict[str, Any] = {}  # the reader's


class History(Protocol):
    """The stored threads. Saving what is stored already writes nothing."""

    @property
    def since(self) -> float:
        """The history before this moment comes from a dump."""

    @property
    def size(self) -> int:
        """How many threads are known, withdrawn ones too."""

    @property
    def categories(self) -> Mapping[str, int]:
        """Every category that a thread was ever stored in, with how many are listed."""

    def states(self, ids: Collection[str]) -> dict[str, ThreadState]: ...

    def active_between(self, after: float, until: float) -> list[str]:
        """The listed threads whose last activity lies in this span, the latest first."""

    def in_category(self, category: str, listed: bool) -> list[str]:
        """The latest first."""

    def save(self, states: Mapping[str, ThreadState], threads: Sequence[Thread]) -> None:
        """Each thread has a state, and replaces all that is stored under its id."""

    def load_cursor(self) -> Cursor: ...

    def save_cursor(self, cursor: Cursor) -> None: ...
