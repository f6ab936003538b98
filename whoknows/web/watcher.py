"""Following what is published, so that a new model takes over without a pause."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import Advisor
from whoknows.storage.workspace import Home, Workspace
from whoknows.web.directory import Directory

LOOK_SECONDS = 0.5
RETRY_SECONDS = 10.0  # a model that failed to load is costly to try again

log = logging.getLogger(__name__)


class NoModel(WhoknowsError):
    """Nothing is published yet."""


class Watcher:
    """A request reads `directory` once and keeps it, so it never sees two models."""

    def __init__(self, workspace: Workspace, community: str | None, open_days: float) -> None:
        self.directory: Directory | None = None
        self.problem: str | None = None  # why the published model is not the one that answers
        self._workspace = workspace
        self._community = community
        self._open_days = open_days
        self._turn = threading.Lock()

    def current(self) -> Directory:
        if self.directory and self.directory.advisor.successor():  # it shows what was withdrawn
            self.look()
        if directory := self.directory:
            return directory
        if self.problem:
            raise WhoknowsError(self.problem)
        raise NoModel(
            "No model is published yet. Train one with `whoknows run SOURCE` or `whoknows demo`."
        )

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Load the published model, then look for newer ones in the background."""
        self._home()  # a wrong or missing --community stops the command
        self.look()
        if not self.directory and not self.problem:
            log.warning("There is no model in %s yet. Waiting for one.", self._workspace.root)
        done = threading.Event()

        def follow() -> None:
            while not done.wait(RETRY_SECONDS if self.problem else LOOK_SECONDS):
                self.look()

        threading.Thread(target=follow, name="watcher", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def look(self) -> None:
        with self._turn:
            self._look()

    def _look(self) -> None:
        try:
            self._catch_up()
            self.problem = None
        except Exception as error:  # whatever is wrong with the new model, the old one goes on
            foreseen = isinstance(error, WhoknowsError)
            cause = error if foreseen else f"{error!r}. Train it again with `whoknows run`."
            problem = f"The published model cannot be loaded. {cause}"
            if problem != self.problem:
                log.error("%s", problem, exc_info=not foreseen)
            self.problem = problem
            if self.directory and self.directory.advisor.successor():
                self.directory = None

    def _catch_up(self) -> None:
        home, old = self._home(), self.directory
        if home is None:
            self.directory = None
        elif not (old and old.advisor.home == home and old.advisor.is_current()):
            new = Directory(Advisor(home), self._open_days)
            new.warm()
            self.directory = new
            log.info("Answering for %s with model %s.", home.name, new.advisor.release.id)

    def _home(self) -> Home | None:
        """A real community stays, whatever joins it in the workspace. The demo gives way."""
        published = self._workspace.published()
        advisor = self.directory and self.directory.advisor
        if advisor and not advisor.synthetic and advisor.home in published:
            return advisor.home
        return self._workspace.pick(self._community) if published else None
