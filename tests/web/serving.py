"""Real servers on loopback, and changes to the workspace under them."""

import json
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx

from tests.waiting import PATIENCE, eventually
from whoknows.storage.releases import changing_releases
from whoknows.storage.workspace import Workspace
from whoknows.web.server import Server
from whoknows.web.watcher import Watcher

TOKEN = "a-long-token-for-tests"
BREAD = {"title": "Why is my sourdough loaf so dense?"}
PAGES = "/", "/open", "/people", "/topics", "/topics?kind=topic", "/quality", "/impact", "/docs"


@contextmanager
def serving(workspace, token=None, community=None, assignments=()):
    """A client of a new server."""
    server = Server(Watcher(Workspace.at(workspace), community, assignments), "127.0.0.1", 0, token)
    thread = threading.Thread(target=server.run)
    thread.start()
    unshared = httpx.Limits(max_keepalive_connections=0)  # the server may close an idle one
    try:
        with httpx.Client(
            base_url=server.url, timeout=PATIENCE, limits=unshared, trust_env=False
        ) as client:
            client.get("/api/health")
            yield client
    finally:
        server.stop()
        thread.join()


def health_once(client, condition):
    """The first health reply that meets the condition."""
    return eventually(lambda: condition(health := client.get("/api/health").json()) and health)


def ask(client, **form):
    """The page that the Ask form leads to."""
    return client.post("/", data=form, follow_redirects=True)


def add_community(workspace, name, like="planted"):
    """A copy, which appears whole."""
    draft = shutil.copytree(workspace / "state" / like, workspace / "state" / f".{name}")
    draft.rename(workspace / "state" / name)


def home_of(workspace, community=None):
    return Workspace.at(workspace).pick(community)


def republish(workspace, community=None, **changes):
    with changing_releases(home_of(workspace, community)) as releases:
        releases.line.append(replace(releases.current, **changes))


def opt_out(workspace, *people):
    home_of(workspace).preferences_file.write_text(f"opt_out = {json.dumps(people)}")
