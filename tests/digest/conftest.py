from urllib.parse import urlsplit

import pytest
from requests.adapters import HTTPAdapter

from tests.digest.services import Hooks, Mail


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
