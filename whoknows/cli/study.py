"""`whoknows study`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_results, stages_on_failure


@click.command(epilog=options.SOURCE_HELP)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--output", metavar="DIR", help="For report.html and its CSV files. Default: WORKSPACE/study."
)
@options.usual
def study(
    sources: tuple[str, ...],
    output: str | None,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Redraw every table and figure of both papers for your communities, as one HTML report."""
    from whoknows.flows.launch import launch

    settings = options.settings_of(workspace, assignments)
    with stages_on_failure(as_json):
        outcome = launch("study", list(sources), workspace, community, settings, output=output)
    if as_json:
        print_json(outcome)
        return
    for name in outcome["communities"]:
        say("", f"== {name}")
        say_results([row for row in outcome["results"] if row["community"] == name])
    say("", f"The report is {outcome['report']}")
