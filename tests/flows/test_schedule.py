"""`whoknows schedule`, with the real Prefect server that it starts."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import pairwise

import httpx
import psutil
import pytest
from prefect.client.base import PrefectHttpxSyncClient
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import temporary_settings

import whoknows
from tests.communities import USUAL_STAGES, refresh
from tests.waiting import PATIENCE, eventually
from whoknows.errors import WhoknowsError
from whoknows.flows.training import STAGES
from whoknows.sources.failures import Unavailable
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.origin import Origin

RETRIES = 9  # a busy SQLite makes the server reply 503, which Prefect's client sends again
NEVER = "0 0 29 2 *"  # the tests start each run themselves, so that none races a clock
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

    def start(self, job):
        [deployment] = self.once("deployments", deployments={"name": {"like_": job}})
        assert [one["schedule"]["cron"] for one in deployment["schedules"]] == [NEVER]
        return self.post(f"deployments/{deployment['id']}/create_flow_run")

    def ended(self, run):
        wanted = {"id": {"any_": [run["id"]]}, **ENDED}
        return self.once("flow_runs", flow_runs=wanted)[0]["state"]

    def tasks(self, run, attempt, expected):
        """By name. Task runs reach the server after their flow run ends, and in any order."""

        def named(tasks):
            return {task["name"]: task for task in tasks if task["flow_run_run_count"] == attempt}

        ours = {"id": {"any_": [run["id"]]}}
        return named(
            self.once(
                "task_runs",
                lambda found: named(found).keys() >= expected,
                flow_runs=ours,
                task_runs=ENDED,
            )
        )


def spare_port():
    """Below those that the system hands out, so that none takes it while the server starts."""
    for port in range(20_000 + os.getpid() % 10_000, 32_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("every port is taken")


@contextmanager
def scheduling(source, workspace, *more):
    port, log = spare_port(), workspace.with_name("scheduler.log")
    command = ["schedule", source, "--workspace", workspace, "--set", "lda.topics=16"]
    options = [
        "--port",
        str(port),
        "--cron",
        NEVER,
        "--evaluate-cron",
        NEVER,
        "--refresh-cron",
        NEVER,
    ]
    with log.open("w") as output:
        scheduler = subprocess.Popen(
            [sys.executable, "-m", "whoknows", *command, *options, *more],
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


@pytest.fixture(scope="module")
def served(workspace, tmp_path_factory):
    return shutil.copytree(workspace, tmp_path_factory.mktemp("served") / "workspace")


@pytest.fixture(scope="module")
def prefect(source, served):
    with scheduling(source, served) as prefect:
        prefect.once("deployments", lambda found: len(found) == 4)
        yield prefect


def test_a_retrain_fails_in_one_stage_and_its_retry_redoes_only_that(prefect, served, command):
    blocker = served / "artifacts" / whoknows.load(served).release.artifacts["ql"].partition("/")[0]
    shutil.rmtree(blocker)
    blocker.touch()  # a file where the stage needs a folder
    run = prefect.start("retrain")
    assert "Stage ql failed" in prefect.ended(run)["message"]
    assert prefect.tasks(run, 1, {"ql"})["ql"]["state_name"] == "Failed"
    eventually(lambda: "Stage ql failed" in prefect.log.read_text())
    assert "Traceback" not in prefect.log.read_text()
    status = command("status", "--workspace", served, "--json")
    assert status.code == 1 and f"/flow-run/{run['id']}" in status.out

    blocker.unlink()
    eventually(lambda: len(psutil.Process(prefect.scheduler.pid).children()) == 1)  # the server
    retry = {"type": "SCHEDULED", "name": "AwaitingRetry"}  # what the UI's Retry sends
    prefect.post(f"flow_runs/{run['id']}/set_state", state=retry, force=True)
    assert prefect.ended(run)["name"] == "Completed"
    training = {*STAGES[: STAGES.index("publish") + 1]} - {"embed"}
    tasks = prefect.tasks(run, 2, training)
    assert tasks.keys() == training
    assert {name for name, task in tasks.items() if task["state_name"] != "Cached"} == {"ql"}
    assert command("status", "--workspace", served).code == 0


def test_a_run_by_hand_reports_its_graph_logs_and_results(prefect, source, served):
    arguments = "run", source, "--workspace", served, "--set", "lda.topics=16"
    subprocess.run(
        [sys.executable, "-m", "whoknows", *arguments], env=os.environ | ENVIRONMENT, check=True
    )
    [run] = prefect.once("flow_runs", flow_runs={"deployment_id": {"is_null_": True}})
    assert run["name"].startswith("train planted")
    tasks = prefect.tasks(run, 1, USUAL_STAGES)
    names = {task["id"]: name for name, task in tasks.items()}
    arrows = {
        (names[earlier["id"]], name)
        for name, task in tasks.items()
        for inputs in task["task_inputs"].values()
        for earlier in inputs
    }
    chain = "download parse tokenise tfidf index split graph train evaluate results"
    assert {*pairwise(chain.split()), ("router", "publish"), ("replay:ql", "replay")} <= arrows
    prefect.once(
        "logs",
        lambda logs: any("edges among" in log["message"] for log in logs),
        logs={"task_run_id": {"any_": [tasks["graph"]["id"]]}},
    )
    shown = prefect.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    by_key = {artifact["key"]: artifact["data"] for artifact in shown}
    assert "| router |" in by_key["planted-results"] and "image/png" in by_key["planted-results"]
    assert "1200" in by_key["planted-history"]


def test_a_refresh_goes_on_to_a_digest_and_an_evaluation_has_a_deployment(prefect, served):
    for run in [prefect.start("refresh"), prefect.start("evaluate")]:
        state = prefect.ended(run)
        assert state["name"] == "Completed", state["message"]
    assert {"refresh", "digest", "evaluation"} <= latest_attempts(whoknows.load(served).home).keys()


def test_a_download_is_retried_as_a_task_only_if_that_may_help(
    prefect, source, served, monkeypatch
):
    failures, fetch = [WhoknowsError("For good."), Unavailable("For now.")], Origin.fetch

    def fail_first(origin):
        if failures:
            raise failures.pop(0)
        return fetch(origin)

    monkeypatch.setattr(Origin, "fetch", fail_first)
    with temporary_settings({"client.max_retries": RETRIES}):
        with pytest.raises(WhoknowsError, match="For good"):
            refresh(source, served)
        assert len(failures) == 1
        assert refresh(source, served)["stages"]["download"] == "Cached"
        EventsWorker.drain_all()  # once this server is gone, they would wait for it for ever
        APILogWorker.drain_all()
    prefect.once(
        "task_runs",
        lambda tasks: any(task["run_count"] == 2 for task in tasks),
        task_runs={"name": {"any_": ["download"]}},
    )


def test_sending_with_no_address_is_refused_at_the_start(command, source, own_workspace):
    finished = command("schedule", source, "--workspace", own_workspace, "--send")
    assert finished.code == 1 and "Nobody has an address" in finished.err


def test_a_scheduler_stopped_while_it_starts_takes_its_server_with_it(source, own_workspace):
    log = own_workspace / "prefect" / "server.log"
    with scheduling(source, own_workspace) as prefect:
        eventually(lambda: log.exists() and log.stat().st_size)
    assert prefect.scheduler.returncode in (0, 130)
