"""`whoknows impact`."""

import textwrap
from collections.abc import Iterator

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_whose

WIDTH = 100


@click.command()
@click.option("--weeks", default=12, type=click.IntRange(1, 520), help="How many to list.")
@options.workspace
@options.community
@options.as_json
def impact(weeks: int, workspace: str | None, community: str | None, as_json: bool) -> None:
    """Show, week by week, how questions fare and whether digests help."""
    from whoknows.digest.impact import COLUMNS, NO_PROOF, cells, impact_of
    from whoknows.loading import load

    advisor = load(workspace, community)
    found = impact_of(advisor, weeks)
    if as_json:
        print_json(found.as_json())
        return
    say_whose(advisor)
    rows = [[f"{week.start}{'' if week.complete else '*'}", *cells(week)] for week in found.weeks]
    notes = ["* Its questions have not all had a week yet."]
    if found.before and found.after:
        rows += [[], ["Before", *cells(found.before)], ["After", *cells(found.after)]]
        notes.append(
            f"Before and after are the {found.after.days} days on each side of the first request, "
            f"on {found.after.start}. {NO_PROOF}"
        )
    say("", *_table(["Week of", *(heading for heading, _ in COLUMNS.values())], rows))
    for paragraph in (*notes, " ".join(found.verdict)):
        say("", *textwrap.wrap(paragraph, WIDTH))


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    """Headings take two lines."""
    wrapped = [["", *textwrap.wrap(heading, 9)][-2:] for heading in headings]
    lines = [*map(list, zip(*wrapped, strict=True)), *rows]
    widths = [max(len(line[at]) for line in lines if line) for at in range(len(headings))]
    for line in lines:
        figures = (cell.rjust(width) for cell, width in zip(line[1:], widths[1:], strict=False))
        yield " ".join([*(cell.ljust(widths[0]) for cell in line[:1]), *figures]).rstrip()
