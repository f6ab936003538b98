"""Say who should answer a question, and why."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_ranking, add_workspace
from whoknows.cli.output import print_json, say, say_routing, say_whose


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("title", nargs="+", metavar="TITLE", help="the question")
    parser.add_argument("--body", metavar="T", help="the question's text")
    parser.add_argument("--tag", action="append", default=[], metavar="T", help="may be repeated")
    parser.add_argument("--asker", metavar="PERSON", help="an id or a name; they are not proposed")
    parser.add_argument(
        "--expertise-only",
        action="store_true",
        help="list who knows most, whether or not they are still around",
    )
    add_ranking(parser)
    add_workspace(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.serving.advisor import ROUTER, load

    advisor = load(options.workspace, options.community)
    routing = advisor.ask(
        " ".join(options.title),
        options.body,
        tags=options.tag,
        asker_id=options.asker,
        top=options.top,
        model=options.model,
        expertise_only=options.expertise_only,
    )
    if options.json:
        print_json(
            {"community": advisor.home.name, "experts": routing.experts, "note": routing.note}
        )
    else:
        say_whose(advisor)
        say_routing(routing)
        routed = any(expert.chance is not None for expert in routing.experts)
        if routed and (fallback := advisor.model(ROUTER).note):
            say("", fallback)
