"""`whoknows serve`."""

import gc
import os

import click

from whoknows.cli import options
from whoknows.errors import WhoknowsError


@click.command()
@click.option("--port", default=8000, metavar="N")
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Any address but loopback needs a token in $WHOKNOWS_TOKEN.",
)
@options.workspace
@options.community
@options.assignments
def serve(
    port: int, host: str, workspace: str | None, community: str | None, assignments: tuple[str, ...]
) -> None:
    """Serve the web page and the HTTP API, for all communities or only the one named."""
    from whoknows.flows.upgrade import open_workspace
    from whoknows.sources.services.service import is_loopback
    from whoknows.web.server import Server
    from whoknows.web.watcher import Watcher

    page_url = options.settings_of(workspace, assignments).digest.page_url
    watcher = Watcher(open_workspace(workspace), community, assignments)
    token = os.environ.get("WHOKNOWS_TOKEN", "").strip() or None
    if page_url and not (token or is_loopback(page_url)):  # a proxy lets others in to loopback
        raise WhoknowsError(
            f"Volunteers reach this server at {page_url}, so its other pages need a token. Set "
            "WHOKNOWS_TOKEN to a long random secret."
        )
    server = Server(watcher, host, port, token)
    gc.freeze()  # the collection after each swap then passes over the libraries' objects
    server.run()
