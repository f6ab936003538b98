"""Stages on a real Dask cluster of separate processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from prefect.testing.utilities import prefect_test_harness

from tests.communities import train
from tests.flows.test_schedule import eventually
from whoknows.settings import Settings

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_figures_of_a_local_run(
    source, own_workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr("whoknows.flows.reading.POSTS_PER_SHARD", 1000)
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    with (
        prefect_test_harness(server_startup_timeout=120),
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as watcher,
    ):
        pids = client.run(os.getpid)

        def kill_a_busy_worker():
            eventually(lambda: list(tmp_path.glob("shared/artifacts/lda-*/*/manifest.json")), 100)
            [busy, *_] = eventually(lambda: [w for w, on in client.processing().items() if on], 20)
            os.kill(pids[busy], signal.SIGKILL)

        killed = watcher.submit(kill_a_busy_worker)
        settings = Settings(lda={"topics": 16}, operations={"dask": cluster.scheduler_address})
        outcome = train(source, tmp_path / "shared", settings)
        assert killed.done() and not killed.exception()
    assert {"tokenise:1", "tokenise:3"} < outcome["stages"].keys()
    assert outcome["results"] == train(source, own_workspace)["results"]
