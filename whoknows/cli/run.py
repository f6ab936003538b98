"""`whoknows run`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say_run, stages_on_failure


@click.command(epilog=options.SOURCE_HELP)
@options.source
@click.option(
    "--force",
    multiple=True,
    metavar="STAGE",
    help="Rerun this stage. Later ones rerun if its output changed.",
)
@options.usual
def run(
    source: str,
    force: tuple[str, ...],
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Train, evaluate and publish a community's model."""
    from whoknows.flows.launch import launch
    from whoknows.flows.training import check_stages

    check_stages(force)
    settings = options.settings_of(workspace, assignments)
    with stages_on_failure(as_json):
        outcome = launch("pipeline", source, workspace, community, settings, force=list(force))
    if as_json:
        print_json(outcome)
    else:
        say_run(outcome, workspace)
