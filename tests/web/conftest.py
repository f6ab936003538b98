import pytest

from tests.web.serving import TOKEN, serving
from whoknows.web import follower, watcher


@pytest.fixture(scope="session", autouse=True)
def _quick_watcher():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watcher, "LOOK_SECONDS", 0.05)
        patch.setattr(follower, "RETRY_SECONDS", 0.05)
        yield


@pytest.fixture(scope="module")
def client(workspace):
    with serving(workspace) as client:
        yield client


@pytest.fixture(scope="module")
def locked(workspace):
    """A client, without the token, of a server that wants one."""
    with serving(workspace, TOKEN) as client:
        yield client


@pytest.fixture
def own_client(own_workspace):
    with serving(own_workspace) as client:
        yield client
