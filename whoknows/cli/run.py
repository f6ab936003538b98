"""Train, evaluate and publish a community's model."""

from argparse import ArgumentParser, Namespace
from typing import Any

from whoknows.cli.options import add_json, add_settings, add_source, add_workspace, settings_of
from whoknows.cli.output import print_json, say_run


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "--force",
        action="append",
        default=[],
        metavar="STAGE",
        help="rerun this stage; later ones rerun if its output changed",
    )
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    (print_json if options.json else say_run)(train(options))


def train(options: Namespace) -> dict[str, Any]:
    from whoknows.flows.launch import launch
    from whoknows.flows.pipeline import check_stages, pipeline

    check_stages(options.force)
    return launch(
        pipeline,
        settings_of(options),
        source=options.source,
        workspace=options.workspace,
        community=options.community,
        force=options.force,
    )
