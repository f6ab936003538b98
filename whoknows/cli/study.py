"""Redraw every table and figure of both papers for your communities, as one HTML report."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_workspace, settings_of
from whoknows.cli.output import print_json, say, say_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="as for `whoknows run`")
    parser.add_argument(
        "--output", metavar="DIR", help="for report.html and its CSV files (WORKSPACE/study)"
    )
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.flows.launch import launch
    from whoknows.flows.study import study

    outcome = launch(
        study,
        settings_of(options),
        sources=options.sources,
        workspace=options.workspace,
        community=options.community,
        output=options.output,
    )
    if options.json:
        print_json(outcome)
        return
    for name in outcome["communities"]:
        say("", f"== {name}")
        say_results([row for row in outcome["results"] if row["community"] == name])
    say("", f"The report is {outcome['report']}")
