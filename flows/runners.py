"""Which of Prefect's task runners a flow submits its stages to."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import ProcessPoolTaskRunner, TaskRunner, ThreadPoolTaskRunner

from whoknows.errors import WhoknowsError
from whoknows.work import cores

# Dask's dashboard would listen on every interface.
_LOCAL = {"dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "memory_limit": 0}


@contextmanager
def task_runner(dask: str | None, processes: int = 1) -> Iterator[TaskRunner[Any]]:
    """Opened inside the flow, so that the settings also hold for a served deployment."""
    processes = min(processes, cores())
    with ExitStack() as stack:
        if dask:
            yield _connect(dask, stack)
        elif processes > 1:
            share = (cores() // processes,)
            yield stack.enter_context(
                ProcessPoolTaskRunner(processes, initializer=_limit_threads, initargs=share)
            )
        else:  # a stage fills the cores itself, and two at once would need twice the memory
            yield stack.enter_context(ThreadPoolTaskRunner(max_workers=1))


def _connect(address: str, stack: ExitStack) -> TaskRunner[Any]:
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise WhoknowsError(
            "operations.dask needs the dask extra. In the checkout, run: pip install '.[dask]'"
        ) from None
    local = address == "local"
    runner = DaskTaskRunner(cluster_kwargs=_LOCAL) if local else DaskTaskRunner(address=address)
    try:
        stack.enter_context(runner).client  # noqa: B018  (it connects on first use)
    except OSError as error:
        raise WhoknowsError(
            f"The Dask scheduler at {address} does not answer. Start it, or unset operations.dask."
        ) from error
    return runner


def _limit_threads(count: int) -> None:
    os.environ.update(OMP_NUM_THREADS=str(count), POLARS_MAX_THREADS=str(count))
