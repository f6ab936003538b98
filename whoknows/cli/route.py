"""Say who should answer each question in a file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from whoknows.cli.options import add_json, add_ranking, add_settings, add_workspace, settings_of
from whoknows.cli.output import print_json, say, say_routing, say_whose


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="JSON Lines or CSV: id, title, and optionally body, tags, asker_id, created",
    )
    add_ranking(parser)
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.serving.advisor import load
    from whoknows.sources.question_file import read_questions

    advisor = load(options.workspace, options.community)
    questions = read_questions(Path(options.file), settings_of(options).source)
    routings = advisor.route(questions, top=options.top, model=options.model)
    if not options.json:
        say_whose(advisor)
    for title, routing in zip(questions["title"], routings, strict=True):
        if options.json:
            print_json(routing)
        else:
            say("", f"== {routing.id}: {title or ''}")
            say_routing(routing)
