"""`whoknows digest`."""

import logging

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_whose

log = logging.getLogger(__name__)


@click.command()
@click.option("--send", is_flag=True, help="Send, and record who was asked.")
@options.usual
def digest(
    send: bool,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Share out the open questions among people; print them unless told to send."""
    from whoknows.digest.sharing import share_out
    from whoknows.loading import load

    settings = options.settings_of(workspace, assignments).digest
    advisor = load(workspace, community)
    report = share_out(advisor, settings, send)
    for note in report.notes:
        log.warning(note)
    if as_json:
        print_json(report.as_json())
    else:
        say_whose(advisor)
        for message in report.digests:
            lines = (f"   {line}".rstrip() for line in message.lines())
            say("", message.title(report.community), *lines)
        say("", report.summary())
        if not report.open_questions:
            say("Raise digest.open_days to look further back.")
        elif not (report.digests or report.failed or report.faults):
            say("People have been asked about them already, or nobody is free to take them.")
        elif not send:
            say(f"Nothing was sent. --send uses the addresses in {advisor.home.preferences_file}.")
    report.raise_for_failures()
