"""`whoknows schedule`."""

import signal

import click

from whoknows.cli import options


@click.command(epilog=options.SOURCE_HELP)
@options.source
@click.option("--cron", default="0 3 * * *", metavar="EXPR", help="When to retrain, or off.")
@click.option(
    "--refresh-cron",
    default="*/5 * * * *",
    metavar="EXPR",
    help="When to take in new posts, or off.",
)
@click.option(
    "--digest-cron",
    metavar="EXPR",
    help="When to share out open questions, or off. Default: after every refresh.",
)
@click.option(
    "--evaluate-cron", default="0 5 * * 0", metavar="EXPR", help="When to evaluate, or off."
)
@click.option("--timezone", default="UTC", metavar="ZONE", help="The zone of the schedules.")
@click.option("--send", is_flag=True, help="Send digests, not only show them.")
@click.option("--port", default=4200, metavar="N", help="The port of the local Prefect server.")
@options.workspace
@options.community
@options.assignments
def schedule(
    source: str,
    cron: str,
    refresh_cron: str,
    digest_cron: str | None,
    evaluate_cron: str,
    timezone: str,
    send: bool,
    port: int,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
) -> None:
    """Retrain, refresh and send digests on a schedule, under Prefect."""
    from whoknows.flows.deployments import Timetable, serve_schedule

    settings = options.settings_of(workspace, assignments)
    timetable = Timetable(cron, refresh_cron, digest_cron, evaluate_cron, timezone)
    # Prefect handles this only once it serves. Until then, the local server must stop with us too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve_schedule(source, workspace, community, settings, timetable, send, port)
