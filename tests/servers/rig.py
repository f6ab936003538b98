"""Fixtures that run the product against the local servers, without ever sleeping."""

import os
import ssl
from itertools import count

import httpx
import pytest

from tests.servers import private_team
from tests.servers.discourse import Discourse
from tests.servers.github import TOKEN, WRITE_TOKEN, GitHub
from tests.servers.stackexchange import StackExchange
from whoknows.settings import Settings
from whoknows.sources import http
from whoknows.sources.locate import locate
from whoknows.sources.services.connect import open_sender
from whoknows.storage import fetched
from whoknows.storage.table_writing import write_tables

START = 1_600_000_000
HOUR = 3600
DAY = 24 * HOUR
NOW = START + 2250 * DAY  # 2026-11-11


class Clock:
    def __init__(self):
        self.now = NOW
        self.pauses = []  # those of a second or more

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.pauses += [seconds] if seconds >= 1 else []


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("STACK_", "DISCOURSE_", "GITHUB_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setattr(http, "clock", Clock())
    # Loading the certificates takes longer than most of these tests, and none speaks TLS.
    unloaded = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    monkeypatch.setattr(httpx._transports.default, "create_ssl_context", lambda **_: unloaded)
    return http.clock


class Rig:
    """A server, and a folder that is kept in step with it."""

    def __init__(self, server, source, root, **live):
        self.server, self.source, self.live = server, source, live
        self._folders = (root / str(number) for number in count())
        self.start_afresh()

    def start_afresh(self):
        self.folder = next(self._folders)

    def fill(self, questions):
        """Question n is asked by user 2 in hour n, and user 3 gives it answer 1000 + n."""
        for number in range(1, questions + 1):
            self.server.ask(number, START + number * HOUR, 2)
            self.server.reply(number, 1000 + number, START + number * HOUR + 60, 3)

    def sync(self, since=None, force=False, **live):
        settings = Settings(live={**self.live, **live})
        service = locate(self.source, settings)
        assert service.api_url.startswith(self.server.url)
        return fetched.sync(service, self.folder, settings.live, since, force)

    def open_sender(self):
        settings = Settings(live=self.live)
        service = locate(self.source, settings)
        assert service.api_url.startswith(self.server.url)
        return open_sender(service, settings.live)

    def tables(self, base=(), answered_by=None):
        folder = next(self._folders)
        tables = write_tables(fetched.stored_batches(self.folder, base, answered_by), folder)
        self.summary = tables.summary
        return tables.community()

    def calls(self, **live):
        """How many calls a read takes."""
        self.server.mend()
        self.sync(**live)
        return len(self.server.calls)

    def ids(self, **live):
        """The questions that are stored after a read."""
        self.sync(**live)
        return self.stored_ids()

    def stored_ids(self):
        return {int(i) for b in fetched.stored_batches(self.folder) for i in b.questions["id"]}

    def fetch(self, **live):
        self.sync(**live)
        return self.tables()


@pytest.fixture
def site(tmp_path):
    with StackExchange() as server:
        yield Rig(server, f"{server.url}/2.3/questions?site=math", tmp_path)


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.setenv("STACK_ENTERPRISE_TOKEN", private_team.TOKEN)
    with private_team.PrivateTeam() as server:
        source = "https://acme.stackenterprise.co/c/acme/questions"
        yield Rig(server, source, tmp_path, api_url=f"{server.url}/api/v3")


@pytest.fixture
def forum(tmp_path, clock):
    with Discourse() as server:
        server.clock = clock
        yield Rig(server, server.url, tmp_path)


@pytest.fixture
def repository(tmp_path, clock):
    with GitHub() as server:
        server.clock = clock
        yield Rig(server, "https://github.com/acme/tool", tmp_path, api_url=server.url)


@pytest.fixture
def tracker(repository):
    repository.source += "/issues"
    repository.server.type = "Issue"
    return repository


@pytest.fixture
def write_keys(forum, monkeypatch):
    forum.server.write_key = "wr1te"
    monkeypatch.setenv("DISCOURSE_WRITE_KEY", "wr1te")
    monkeypatch.setenv("DISCOURSE_HOST", "127.0.0.1")
    monkeypatch.setenv("GITHUB_WRITE_TOKEN", WRITE_TOKEN)


def row(frame, row_id):
    (found,) = frame.filter(id=str(row_id)).to_dicts()
    return found
