"""The Prefect server: the configured one, or else the workspace's own, which `schedule` starts."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from whoknows.errors import WhoknowsError
from whoknows.storage.files import write_atomically
from whoknows.storage.workspace import Workspace

log = logging.getLogger(__name__)

STARTUP_SECONDS = 180


@contextmanager
def reporting(workspace: Workspace) -> Iterator[bool]:
    """Flows inside report to the configured server or the workspace's. Yields whether one is up."""
    if get_current_settings().api.url:
        if not _answers():
            raise WhoknowsError(
                "The Prefect server that PREFECT_API_URL or your Prefect profile names does not "
                "answer. Start it, or unset the address to work without one."
            )
        yield True
        return
    if workspace.server_file.exists():
        with _server_at(workspace.server_file.read_text()):
            if _answers():
                yield True
                return
    yield False


@contextmanager
def prefect_server(workspace: Workspace, port: int) -> Iterator[str]:
    """`reporting`, but it starts a server if none is up. Yields the address of its UI."""
    address = f"http://127.0.0.1:{port}"
    with reporting(workspace) as is_up:
        if is_up:
            yield get_current_settings().ui_url or ""
            return
    with (
        _server_at(address),
        nullcontext() if _answers() else local_server(workspace.server_file.parent, port),
    ):
        write_atomically(workspace.server_file, address.encode())
        try:
            yield address
        finally:
            workspace.server_file.unlink(missing_ok=True)


def _server_at(address: str) -> AbstractContextManager[object]:
    return temporary_settings({"api.url": f"{address}/api", "ui_url": address})


@contextmanager
def local_server(folder: Path, port: int) -> Iterator[None]:
    """It keeps its database and its log in `folder`."""
    log.info("Starting a Prefect server on port %d", port)
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    environment = os.environ | {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),  # else it writes to site-packages
    }
    with (folder / "server.log").open("w") as output:
        server = subprocess.Popen(
            [*command, "--port", str(port)],
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C must leave it up while the schedules are paused
        )
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not _answers():
            if server.poll() is not None or time.monotonic() > deadline:
                raise WhoknowsError(
                    f"The Prefect server did not start; {output.name} says why. If port {port} "
                    "is taken, pick another with --port."
                )
            time.sleep(0.3)
        yield
    finally:
        server.terminate()
        server.wait()


def _answers() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None
