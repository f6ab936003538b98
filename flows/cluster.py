"""Where stages can go: the Dask cluster that the settings name, or processes on this machine."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import TaskRunner

from whoknows.errors import WhoknowsError
from whoknows.work import cores

Cluster = TaskRunner[Any] | None

# Dask's dashboard would listen on every interface.
_LOCAL = {"dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "memory_limit": 0}


@contextmanager
def connected(address: str | None) -> Iterator[Cluster]:
    """Opened inside the flow, so that the setting also holds for a served deployment."""
    if not address:
        yield None
        return
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise WhoknowsError(
            "operations.dask needs the dask extra. In the checkout, run: pip install '.[dask]'"
        ) from None
    local = address == "local"
    runner = DaskTaskRunner(cluster_kwargs=_LOCAL) if local else DaskTaskRunner(address=address)
    with ExitStack() as stack:
        try:
            stack.enter_context(runner).client  # noqa: B018  (it connects on first use)
        except OSError as error:
            raise WhoknowsError(
                f"The Dask scheduler at {address} does not answer. Start it, or unset "
                "operations.dask."
            ) from error
        yield runner


def local_processes(count: int) -> Executor:
    """They share out the cores. The standard pool would rerun the caller's script in each."""
    from loky import ProcessPoolExecutor

    threads = str(max(1, cores() // count))
    limits = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), threads)
    return ProcessPoolExecutor(count, env=limits)
