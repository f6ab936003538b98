"""Following what a workspace publishes, so that a new model takes over without a pause."""

import logging
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.storage.workspace import DEMO, Workspace
from whoknows.web.directory import Directory
from whoknows.web.follower import Follower

LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


class NoModel(WhoknowsError):
    """Nothing is published yet."""


class WhichCommunity(WhoknowsError):
    """The request names none, and there are several."""


class NoSuchCommunity(WhichCommunity):
    pass


class Watcher:
    """Follows every community of the workspace that has a model, or `only` one."""

    def __init__(
        self, workspace: Workspace, only: str | None = None, assignments: Sequence[str] = ()
    ) -> None:
        self.workspace, self.only = workspace, only
        self.followers: dict[str, Follower] = {}  # replaced whole, since requests read it
        self.default: str | None = None  # for a request that names no community
        self._assignments = assignments

    def current(self, community: str | None = None) -> Directory:
        """A request takes this once and keeps it, so it never sees two models."""
        return self.follower(community).current()

    def follower(self, community: str | None) -> Follower:
        followers, name = self.followers, community or self.default
        if not followers:
            raise NoModel(f"No model is published yet. Train one with `{self.command_to_train}`.")
        if name is None:
            raise WhichCommunity(
                f"This server has several communities: {', '.join(followers)}. "
                "Name one, as in `?community=NAME`."
            )
        if name not in followers:
            raise NoSuchCommunity(
                f"This server has no community called {name!r}. {did_you_mean(name, followers)}"
            )
        return followers[name]

    @property
    def command_to_train(self) -> str:
        named = ["--community", self.only] if self.only else []
        return self.command("run", "SOURCE", *named)

    def command(self, *words: str) -> str:
        """A command that works on this server's workspace, from any folder."""
        return shlex.join(["whoknows", *words, "--workspace", str(self.workspace.root)])

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Load the published models, then look for newer ones in the background."""
        if self.only and self.workspace.published():
            self.workspace.pick(self.only)  # a wrong --community stops the command
        self.look()
        if not self.followers:
            log.warning("There is no model yet. Waiting for `%s`.", self.command_to_train)
        done = threading.Event()

        def keep_looking() -> None:
            while not done.wait(LOOK_SECONDS):
                with suppress(OSError):  # such as a mount that is away for a moment
                    self.look()

        threading.Thread(target=keep_looking, name="watcher", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def look(self) -> None:
        followers = {
            home.name: self.followers.get(home.name) or Follower(home, self._assignments)
            for home in self.workspace.published()
            if self.only in (None, home.name)
        }
        for follower in followers.values():
            follower.look()
        self.followers, self.default = followers, self._default_among(list(followers))

    def _default_among(self, names: list[str]) -> str | None:
        """A real community stays the default, whatever joins it. The demo gives way."""
        real = [name for name in names if name != DEMO] or names
        if self.default in real:
            return self.default
        return real[0] if len(real) == 1 else None
