"""Serve the web page and the HTTP API."""

import os
from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_settings, add_workspace, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="default: 127.0.0.1; any address but loopback needs a token in $WHOKNOWS_TOKEN",
    )
    add_workspace(parser)
    add_settings(parser)


def main(options: Namespace) -> None:
    from whoknows.storage.workspace import Workspace
    from whoknows.web.server import Server
    from whoknows.web.watcher import Watcher

    days = settings_of(options).digest.open_days
    watcher = Watcher(Workspace.at(options.workspace), options.community, days)
    token = os.environ.get("WHOKNOWS_TOKEN", "").strip() or None
    Server(watcher, options.host, options.port, token).run()
