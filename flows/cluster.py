"""The Dask cluster that stages go to, when the settings name one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import TaskRunner

from whoknows.errors import WhoknowsError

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
