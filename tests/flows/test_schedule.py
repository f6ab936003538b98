"""`whoknows schedule`, with the real Prefect server that it starts."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest
from prefect.client.base import PrefectHttpxSyncClient
from prefect.settings import temporary_settings

from tests.waiting import PATIENCE, eventually
from whoknows.flows.pipeline import STAGES

RETRIES = 9  # a busy SQLite makes the server reply 503, which Prefect's client sends again
ENDED = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
ENVIRONMENT = {
    "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    "PREFECT_CLIENT_MAX_RETRIES": str(RETRIES),
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
}


class Prefect:
    def __init__(self, port, scheduler, log):
        self.client = PrefectHttpxSyncClient(
            base_url=f"http://127.0.0.1:{port}/api", timeout=PATIENCE, trust_env=False
        )
        self.scheduler, self.log = scheduler, log

    def post(self, path, **body):
        with temporary_settings({"client.max_retries": RETRIES}):
            return self.client.post(path, json=body).json()

    def once(self, subject, condition=bool, **filters):
        """What the server lists, as soon as that meets the condition."""

        def listed():
            assert self.scheduler.poll() is None, "the scheduler has stopped"
            with suppress(httpx.TransportError):  # it may not be up yet
                return condition(found := self.post(f"{subject}/filter", **filters)) and found

        return eventually(listed, pause=0.5)

    def ended(self, run):
        wanted = {"id": {"any_": [run["id"]]}, **ENDED}
        return self.once("flow_runs", flow_runs=wanted)[0]["state"]

    def stages(self, run, attempt, expected):
        """Task runs reach the server after their flow run ends, and in any order."""

        def states(tasks):
            return {t["name"]: t["state_name"] for t in tasks if t["flow_run_run_count"] == attempt}

        tasks = self.once(
            "task_runs",
            lambda tasks: states(tasks).keys() >= expected,
            flow_runs={"id": {"any_": [run["id"]]}},
            task_runs=ENDED,
        )
        return states(tasks)


def spare_port():
    """Below those that the system hands out, so that none takes it while the server starts."""
    for port in range(20_000 + os.getpid() % 10_000, 32_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("every port is taken")


@contextmanager
def scheduling(source, workspace, cron):
    port, log = spare_port(), workspace.with_name("scheduler.log")
    command = ["schedule", source, "--workspace", workspace, "--set", "lda.topics=16"]
    options = ["--port", str(port), "--cron", cron, "--digest-cron", "off", "--refresh-cron", "off"]
    with log.open("w") as output:
        scheduler = subprocess.Popen(
            [sys.executable, "-m", "whoknows", *command, *options],
            env=os.environ | ENVIRONMENT,
            stderr=output,
        )
    try:
        yield Prefect(port, scheduler, log)
    finally:
        scheduler.terminate()
        scheduler.wait(PATIENCE)
        print(log.read_text())  # shown if the test fails
    socket.create_server(("127.0.0.1", port)).close()  # the server stopped with it


@pytest.fixture
def blocker(own_workspace):
    """A file where the train stage needs a folder."""
    folder = next(own_workspace.glob("artifacts/train-*"))
    shutil.rmtree(folder)
    folder.touch()
    return folder


@pytest.fixture
def prefect(source, own_workspace, blocker):
    with scheduling(source, own_workspace, cron="* * * * * */20") as prefect:  # every 20 seconds
        yield prefect


def test_a_scheduled_run_fails_in_one_stage_and_its_retry_redoes_only_that(prefect, blocker):
    [run, *_] = prefect.once("flow_runs", flow_runs=ENDED)
    prefect.post(f"deployments/{run['deployment_id']}/pause_deployment")
    assert run["auto_scheduled"] and run["name"].startswith("train planted")
    assert "Stage train failed" in str(run["state"]["message"])
    assert prefect.stages(run, 1, {"train"})["train"] == "Failed"

    # Runs go one at a time, so after these the failed one's process is surely gone.
    for job in ("refresh", "digest"):
        [deployment] = prefect.post("deployments/filter", deployments={"name": {"like_": job}})
        state = prefect.ended(prefect.post(f"deployments/{deployment['id']}/create_flow_run"))
        assert state["name"] == "Completed", state["message"]

    logged = prefect.log.read_text()
    assert "Stage train failed" in logged and "Traceback" not in logged

    blocker.unlink()
    retry = {"type": "SCHEDULED", "name": "AwaitingRetry"}  # what the UI's Retry sends
    prefect.post(f"flow_runs/{run['id']}/set_state", state=retry, force=True)
    assert prefect.ended(run)["name"] == "Completed"
    stages = prefect.stages(run, 2, {*STAGES, "charts"} - {"embed"})
    # A run that came due before the pause may have got to these two first.
    assert {name for name, state in stages.items() if state != "Cached"} <= {"train", "charts"}
    assert blocker.is_dir()

    shown = prefect.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    by_key = {artifact["key"]: artifact["data"] for artifact in shown}
    assert "| router |" in by_key["planted-results"] and "image/png" in by_key["planted-results"]
    assert "1200" in by_key["planted-history"]


def test_a_scheduler_stopped_while_it_starts_takes_its_server_with_it(source, own_workspace):
    log = own_workspace / "prefect" / "server.log"
    with scheduling(source, own_workspace, cron="off") as prefect:
        eventually(lambda: log.exists() and log.stat().st_size)
    assert prefect.scheduler.returncode in (0, 130)
