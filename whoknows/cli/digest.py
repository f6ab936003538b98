"""Share out the open questions among people; print them unless told to send."""

import logging
from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_workspace, settings_of
from whoknows.cli.output import print_json, say, say_whose

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--send", action="store_true", help="send, and record who was asked")
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.digest.sharing import share_out
    from whoknows.serving.advisor import load

    settings = settings_of(options).digest
    advisor = load(options.workspace, options.community)
    report = share_out(advisor, settings, options.send)
    for note in report.notes:
        log.warning(note)
    if options.json:
        print_json(report.as_json())
    else:
        say_whose(advisor)
        for digest in report.digests:
            lines = (f"   {line}".rstrip() for line in digest.lines())
            say("", digest.title(report.community), *lines)
        say("", report.summary())
        if not report.open_questions:
            say("Raise digest.open_days to look further back.")
        elif not (report.digests or report.failed or report.faults):
            say("People have been asked about them already, or nobody is free to take them.")
        elif not options.send:
            say(f"Nothing was sent. --send uses the addresses in {advisor.home.preferences_file}.")
    report.raise_for_failures()
