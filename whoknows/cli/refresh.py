"""`whoknows refresh`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say_run, stages_on_failure


@click.command(epilog=options.SOURCE_HELP)
@options.source
@options.usual
def refresh(
    source: str,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Bring the published model up to the newest posts, without training."""
    from whoknows.flows.launch import launch

    settings = options.settings_of(workspace, assignments)
    with stages_on_failure(as_json):
        outcome = launch("refresh", source, workspace, community, settings)
    if as_json:
        print_json(outcome)
    else:
        say_run(outcome, workspace)
