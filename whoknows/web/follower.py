"""One community's model in service, and the swap to the next."""

import gc
import logging
import threading
import time
from collections.abc import Sequence

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import Advisor
from whoknows.storage.workspace import Home
from whoknows.web.directory import Directory

RETRY_SECONDS = 10.0  # a model that failed to load is costly to try again
PUBLISHING_SECONDS = 60.0  # from a read to its model, in a refresh

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, home: Home, assignments: Sequence[str] = ()) -> None:
        self.home = home
        self.directory: Directory | None = None
        self.problem: str | None = None  # why the published model is not the one that answers
        self.assignments = assignments
        self._turn = threading.Lock()
        self._retry_at = 0.0
        self._published = 0  # the time of the list of releases that `directory` is from
        self._has_swapped = False

    def ready(self) -> Directory | None:
        """The directory in service, unless it shows what has since been withdrawn. Never waits."""
        directory = self.directory
        return directory if directory and not directory.advisor.successor() else None

    def current(self) -> Directory:
        """Waits, if it must, for a directory that is free of what was withdrawn."""
        if directory := self.ready():
            return directory
        self.look()
        if directory := self.directory:
            return directory
        raise WhoknowsError(self.problem)

    def look(self) -> None:
        with self._turn:
            self._free_replaced()
            try:
                if time.monotonic() >= self._retry_at or (self.directory and not self.ready()):
                    self._catch_up()
                    self.problem = None
            except Exception as error:  # whatever is wrong with the new model, the old one goes on
                self._note(error)

    def _catch_up(self) -> None:
        old = self.directory
        published = self.home.releases_file.stat().st_mtime_ns
        if old and (old.advisor.is_current() or self._can_wait(published)):
            return
        new = Directory(Advisor(self.home), self.assignments)
        new.warm(old.models_asked_for if old else ())
        self.directory, self._published, self._has_swapped = new, published, True
        log.info("Answering for %s with model %s.", self.home.name, new.advisor.release.id)

    def _can_wait(self, published: int) -> bool:
        """A read that only adds posts is soon followed by its model, so one swap does for both."""
        if published != self._published or not self.ready():
            return False
        return 0 <= time.time() - self.home.latest_read_file.stat().st_mtime < PUBLISHING_SECONDS

    def _note(self, error: Exception) -> None:
        foreseen = isinstance(error, WhoknowsError)
        cause = error if foreseen else f"{error!r}. Train it again with `whoknows run`."
        problem = f"The published model cannot be loaded. {cause}"
        if problem != self.problem:
            log.error("%s", problem, exc_info=not foreseen)
        self.problem, self._retry_at = problem, time.monotonic() + RETRY_SECONDS
        try:
            self.directory = self.ready()
        except WhoknowsError:  # there is no telling what has been withdrawn
            self.directory = None

    def _free_replaced(self) -> None:
        """A model is few objects but many bytes, so the collector would not come by itself."""
        if self._has_swapped:
            self._has_swapped = False
            gc.collect()
