"""`whoknows digest`."""

import logging
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_whose
from whoknows.errors import WhoknowsError

if TYPE_CHECKING:
    from whoknows.digest.report import Report
    from whoknows.serving.advisor import Advisor

log = logging.getLogger(__name__)


@click.command()
@click.option("--send", is_flag=True, help="Send, and record who was asked.")
@click.option("--dry-run", is_flag=True, help="Make every check of --send, but send nothing.")
@click.option("--link", metavar="PERSON", help="Only print a link to this person's own page.")
@click.option("--revoke-links", metavar="PERSON", help="Only cancel the links to their page.")
@options.usual
def digest(
    send: bool,
    dry_run: bool,
    link: str | None,
    revoke_links: str | None,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Share out the open questions among people; print them unless told to send."""
    from whoknows.digest import links, sharing
    from whoknows.loading import load

    settings, advisor = options.settings_of(workspace, assignments), load(workspace, community)
    present = partial(_present, advisor=advisor, as_json=as_json)
    if link or revoke_links:
        if revoke_links:
            links.revoke_links(advisor.home, _id_of(revoke_links, advisor))
            log.info("Their links no longer work. The next message will carry a new one.")
        if link:
            now = datetime.now(UTC)
            url = links.link_for(advisor.home, _id_of(link, advisor), settings.digest, now)
            print_json({"link": url}) if as_json else say(url)
    elif send and not dry_run:
        from whoknows.flows.run import Direct
        from whoknows.flows.sharing import share_out

        share_out(Direct(), advisor, settings, send, present)
    else:
        run = partial(sharing.deliver, dry_run=True) if dry_run else sharing.preview
        present(report := run(advisor, settings))
        report.raise_for_failures()


def _id_of(person: str, advisor: "Advisor") -> str:
    """Also of someone who has opted out, and may want to start again."""
    ids = advisor.catalogue.people["id"].gather(advisor.catalogue.finder.closest(person))
    if len(ids) != 1:
        cure = f"Give one of the ids {', '.join(ids[:10])}." if len(ids) else "Check the spelling."
        raise WhoknowsError(f"{len(ids)} answerers have the id or name {person!r}. {cure}")
    return ids[0]


def _present(report: "Report", advisor: "Advisor", as_json: bool) -> None:
    for note in report.notes:
        log.warning(note)
    if as_json:
        print_json(report.as_json())
        return
    say_whose(advisor)
    for message in report.digests:
        heading = message.title() + (f", by {message.via}" if message.via else "")
        say("", heading, *(f"   {line}".rstrip() for line in message.text().splitlines()))
    say("", report.summary())
    if report.digests and not report.sent:
        say("Nothing was sent. --send sends them.")
    elif report.open_questions > report.in_grace + report.held_out and not report.digests:
        say("The others have been sent already, or nobody who is likely to answer is free.")
    elif not report.open_questions and not report.sent:
        say("Raise digest.open_days to look further back.")
