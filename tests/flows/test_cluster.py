"""Stages on a real Dask cluster of separate processes."""

import os
import signal

import pytest
from prefect.testing.utilities import prefect_test_harness

from tests.communities import train
from tests.waiting import PATIENCE
from whoknows.settings import Settings

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_figures_of_a_local_run(
    source, own_workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr("whoknows.flows.reading.POSTS_PER_SHARD", 1000)
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "host": "127.0.0.1"}
    killed = tmp_path / "killed"

    def die_once_in_the_train_stage():
        from whoknows.storage.artifacts import Artifacts

        publish = Artifacts.put

        def publish_or_die(store, key, *more, **recipe):
            if key.startswith("train-") and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return publish(store, key, *more, **recipe)

        Artifacts.put = publish_or_die

    with (
        dask.config.set({f"distributed.comm.timeouts.{of}": PATIENCE for of in ("connect", "tcp")}),
        prefect_test_harness(server_startup_timeout=PATIENCE),
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(die_once_in_the_train_stage)
        settings = Settings(lda={"topics": 16}, operations={"dask": cluster.scheduler_address})
        outcome = train(source, tmp_path / "shared", settings)
    assert killed.exists()
    assert {"tokenise:1", "tokenise:3"} < outcome["stages"].keys()
    assert outcome["results"] == train(source, own_workspace)["results"]
