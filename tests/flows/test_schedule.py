"""`whoknows schedule`, with the real Prefect server that it starts."""

import os
import shutil
import socket
import subprocess
import sys
import time

import httpx
import pytest
from prefect.client.base import PrefectHttpxSyncClient


def eventually(check, seconds=150):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return found


class Prefect:
    def __init__(self, port):
        # A busy SQLite makes the server reply 503, which Prefect's own client sends again.
        self.client = PrefectHttpxSyncClient(base_url=f"http://127.0.0.1:{port}/api", timeout=60)

    def post(self, path, **body):
        return self.client.post(path, json=body).json()

    def runs(self, job, *states):
        try:
            return self.post(
                "flow_runs/filter",
                deployments={"name": {"any_": [f"{job}-planted"]}},
                flow_runs={"state": {"type": {"any_": states}}},
            )
        except httpx.TransportError:
            return []

    def stages(self, run, attempt, last):
        """Task runs reach the server a little after their flow run ends."""

        def states():
            tasks = self.post("task_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
            found = {
                t["name"]: t["state_name"] for t in tasks if t["flow_run_run_count"] == attempt
            }
            return last in found and not {"Running", "Pending"} & set(found.values()) and found

        return eventually(states)


@pytest.fixture
def blocker(own_workspace):
    """A file where the train stage needs a folder."""
    folder = next(own_workspace.glob("artifacts/train-*"))
    shutil.rmtree(folder)
    folder.touch()
    return folder


@pytest.fixture
def prefect(source, own_workspace, blocker):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    every_few_seconds = "* * * * * */20"
    command = ["schedule", source, "--workspace", own_workspace, "--set", "lda.topics=16"]
    options = ["--port", str(port), "--cron", every_few_seconds, "--digest-cron", "off"]
    scheduler = subprocess.Popen(
        [sys.executable, "-m", "whoknows", *command, *options, "--refresh-cron", "off"],
        env=os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"},
    )
    yield Prefect(port)
    scheduler.terminate()
    scheduler.wait(60)
    with pytest.raises(httpx.ConnectError):  # the server stopped with it
        httpx.get(f"http://127.0.0.1:{port}/api/health")


def test_a_scheduled_run_fails_in_one_stage_and_its_retry_redoes_only_that(prefect, blocker):
    [run, *_] = eventually(lambda: prefect.runs("retrain", "FAILED"))
    prefect.post(f"deployments/{run['deployment_id']}/pause_deployment")
    assert run["auto_scheduled"] and run["name"].startswith("train planted")
    assert "Stage train failed" in run["state"]["message"]
    assert prefect.stages(run, 1, "train")["train"] == "Failed"
    eventually(lambda: not prefect.runs("retrain", "PENDING", "RUNNING"))

    blocker.unlink()
    retry = {"type": "SCHEDULED", "name": "AwaitingRetry"}  # what the UI's Retry sends
    prefect.post(f"flow_runs/{run['id']}/set_state", state=retry, force=True)
    eventually(lambda: run["id"] in [done["id"] for done in prefect.runs("retrain", "COMPLETED")])
    stages = prefect.stages(run, 2, "charts")
    assert {name for name, state in stages.items() if state != "Cached"} == {"train", "charts"}
    assert len(stages) > 25

    shown = prefect.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    by_key = {artifact["key"]: artifact["data"] for artifact in shown}
    assert "| router |" in by_key["planted-results"] and "image/png" in by_key["planted-results"]
    assert "1200" in by_key["planted-history"]

    for job in ("refresh", "digest"):
        [deployment] = prefect.post("deployments/filter", deployments={"name": {"like_": job}})
        prefect.post(f"deployments/{deployment['id']}/create_flow_run")
        [ended] = eventually(lambda job=job: prefect.runs(job, "COMPLETED", "FAILED", "CRASHED"))
        assert ended["state_name"] == "Completed", ended["state"]["message"]
