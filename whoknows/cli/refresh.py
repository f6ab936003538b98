"""Bring the published model up to the newest posts, without training."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_source, add_workspace, settings_of
from whoknows.cli.output import print_json, say_run


def add_arguments(parser: ArgumentParser) -> None:
    add_source(parser)
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.flows.launch import launch
    from whoknows.flows.refresh import refresh

    outcome = launch(
        refresh,
        settings_of(options),
        source=options.source,
        workspace=options.workspace,
        community=options.community,
    )
    (print_json if options.json else say_run)(outcome)
