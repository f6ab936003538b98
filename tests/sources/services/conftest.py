import pytest

from tests.servers.rig import clock, forum, repository, site, team, tracker, write_keys  # noqa: F401
from whoknows.sources.services.reader import Reader


@pytest.fixture
def short_pages(monkeypatch):
    monkeypatch.setattr(Reader, "page_size", 10)  # so that few threads fill several


@pytest.fixture(params=["site", "team", "forum", "repository"])
def rig(request, short_pages):
    return request.getfixturevalue(request.param)


@pytest.fixture
def key(forum, monkeypatch):  # noqa: F811
    monkeypatch.setenv("DISCOURSE_API_KEY", "s3cret")
    monkeypatch.setenv("DISCOURSE_HOST", "127.0.0.1")
    forum.server.key = "s3cret"
