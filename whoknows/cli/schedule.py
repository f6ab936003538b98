"""Retrain, refresh and send digests on a schedule, under Prefect."""

import signal
from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_settings, add_source, add_workspace, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    for flag, default, what in (
        ("--cron", "0 3 * * *", "retrain"),
        ("--refresh-cron", "20 * * * *", "take in new posts"),
        ("--digest-cron", "30 * * * *", "share out open questions"),
    ):
        description = f"when to {what}, or off ('{default}')"
        parser.add_argument(flag, default=default, metavar="EXPR", help=description)
    parser.add_argument("--timezone", default="UTC", metavar="ZONE", help="of the schedules (UTC)")
    parser.add_argument("--send", action="store_true", help="send digests, not only show them")
    parser.add_argument(
        "--port", type=int, default=4200, metavar="N", help="of the local Prefect server (4200)"
    )
    add_workspace(parser)
    add_settings(parser)


def main(options: Namespace) -> None:
    from whoknows.flows.deployments import Timetable, serve_schedule
    from whoknows.storage.workspace import Workspace
    from whoknows.tasks.sources import Origin

    workspace = Workspace.at(options.workspace)
    origin = Origin.of(options.source, workspace, options.community, settings_of(options))
    timetable = Timetable(options.cron, options.refresh_cron, options.digest_cron, options.timezone)
    # Prefect handles this only once it serves. Until then, the local server must stop with us too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve_schedule(options.source, origin, timetable, options.send, options.port)
