import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.waiting import PATIENCE
from tests.web.serving import TOKEN, serving
from whoknows.web import follower, watcher

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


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


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=FLAGS.split(), timeout=1000 * PATIENCE
        )
