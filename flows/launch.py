"""Starting a flow from this process."""

from typing import Any

from prefect import Flow
from prefect.settings import get_current_settings

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.tasks.sources import find_source

UNREACHABLE = (
    "The Prefect server that PREFECT_API_URL or your Prefect profile names does not answer. "
    "Start it, or unset the address to work without one."
)


def launch(flow: Flow[..., Any], settings: Settings, **parameters: Any) -> Any:
    """Run it on the configured Prefect server.

    With no server and no cluster there is nothing to report to, so the flow's function runs
    as it is. That spares the ten seconds in which Prefect would start a temporary server.
    """
    if not get_current_settings().api.url and not settings.operations.dask:
        return flow.fn(settings=settings, **parameters)
    for source in parameters.get("sources") or [parameters["source"]]:
        find_source(source, settings)  # refuses a URL with a secret before Prefect records it
    try:
        return flow(settings=settings, **parameters)
    except RuntimeError as error:
        if "Failed to reach API" in str(error):
            raise WhoknowsError(UNREACHABLE) from error
        raise
