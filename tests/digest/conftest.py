import shutil
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlsplit

import polars as pl
import pytest
from requests.adapters import HTTPAdapter

import whoknows
from tests.communities import train, write_source
from tests.digest.services import Hooks, Mail
from whoknows.community import TIME, Community


@pytest.fixture(scope="session")
def live_source(community, tmp_path_factory):
    """The planted community, moved in time so that its newest post is an hour old."""
    newest = max(community.questions["created"].max(), community.answers["created"].max())
    later = datetime.now(UTC) - timedelta(hours=1) - newest
    moved = {
        name: table.with_columns(pl.col(TIME) + later) for name, table in vars(community).items()
    }
    return write_source(Community(**moved), tmp_path_factory.mktemp("live") / "planted")


@pytest.fixture(scope="session")
def live_workspace(live_source):
    train(live_source, live_source.with_name("workspace"), evaluate=False)
    return live_source.with_name("workspace")


@pytest.fixture
def advisor(live_workspace, tmp_path, monkeypatch):
    """In a workspace of its own, whose digests take in the questions of four months.

    Their clock stands still, since chances move with every second of waiting.
    """
    now = datetime.now(UTC)
    monkeypatch.setattr("whoknows.digest.sharing.datetime", SimpleNamespace(now=lambda _: now))
    folder = shutil.copytree(live_workspace, tmp_path / "workspace")
    (folder / "whoknows.toml").write_text("[digest]\nopen_days = 120\n")
    return whoknows.load(folder)


@pytest.fixture
def prefer(advisor, hooks, monkeypatch):
    """Writes the preferences. Digests go to the path /all unless they say otherwise."""
    monkeypatch.setenv("HOOK", hooks.address(""))

    def write(text="", default="$HOOK/all"):
        advisor.home.preferences_file.write_text(f'send_to = "{default}"\n' * bool(default) + text)

    write()
    return write


@pytest.fixture
def digest(command, advisor):
    return partial(command, "digest", "--workspace", advisor.home.workspace.root)


@pytest.fixture
def hooks(monkeypatch):
    """Apprise has the hosts of Slack and Discord built in, so all its requests are brought here."""
    send = HTTPAdapter.send
    with Hooks() as server:

        def send_here(adapter, request, **options):
            server.timeouts = options["timeout"]
            request.url = server.url + urlsplit(request.url).path
            return send(adapter, request, **options | {"proxies": {}})

        monkeypatch.setenv("no_proxy", "127.0.0.1")  # for commands in processes of their own
        monkeypatch.setattr(HTTPAdapter, "send", send_here)
        monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
        yield server


@pytest.fixture
def mail():
    with Mail() as server:
        yield server
        server.shutdown()
