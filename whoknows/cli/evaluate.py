"""`whoknows evaluate`."""

import sys
from pathlib import Path

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_results, stages_on_failure


@click.command(epilog=options.SOURCE_HELP)
@options.source
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="M",
    help="A model to replay: one of ours, or your own as package.module:Class. May be repeated.",
)
@click.option("--ranks", metavar="FILE", help="A .parquet or .csv file for each question's ranks.")
@options.usual
def evaluate(
    source: str,
    models: tuple[str, ...],
    ranks: str | None,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare models on a community, and publish none."""
    from whoknows.flows.launch import launch

    sys.path.append(str(Path.cwd()))  # where a researcher's module is likeliest to be
    settings = options.settings_of(workspace, assignments)
    with stages_on_failure(as_json):
        outcome = launch(
            "evaluate", source, workspace, community, settings, models=[*models], ranks=ranks
        )
    if as_json:
        print_json(outcome)
        return
    say_results(outcome["results"])
    if ranks:
        say("", f"Each question's ranks are in {ranks}")
