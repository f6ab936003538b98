"""A Prefect server for the schedule: the configured one, or else a local one."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefect import get_client
from prefect.settings import get_current_settings, temporary_settings

from whoknows.errors import WhoknowsError
from whoknows.flows.launch import UNREACHABLE

log = logging.getLogger(__name__)

STARTUP_SECONDS = 180


@contextmanager
def prefect_server(folder: Path, port: int) -> Iterator[str]:
    """Yields the address of its UI. A local server keeps its database and log in `folder`."""
    if get_current_settings().api.url:
        if not _answers():
            raise WhoknowsError(UNREACHABLE)
        yield get_current_settings().ui_url or ""
        return
    address = f"http://127.0.0.1:{port}"
    with temporary_settings({"api.url": f"{address}/api", "ui_url": address}):
        if _answers():  # another community's schedule, or one that was killed, started it
            yield address
            return
        with local_server(folder, port):
            yield address


@contextmanager
def local_server(folder: Path, port: int) -> Iterator[None]:
    log.info("Starting a Prefect server on port %d", port)
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
    environment = os.environ | {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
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
