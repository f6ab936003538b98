"""Train on a synthetic community, then route a question."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_workspace
from whoknows.cli.output import print_json, say, say_routing, say_run, say_whose
from whoknows.cli.run import train

QUESTION = "Why is my sourdough loaf so dense?"


def add_arguments(parser: ArgumentParser) -> None:
    add_workspace(parser, community=False)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.serving.advisor import load
    from whoknows.storage.workspace import DEMO

    outcome = train(Namespace(**vars(options), source=DEMO, community=DEMO, force=[]))
    advisor = load(options.workspace, DEMO)
    routing = advisor.ask(QUESTION, top=3)
    if options.json:
        print_json(outcome | {"synthetic": True, "question": QUESTION, "experts": routing.experts})
        return
    say_run(outcome)
    say("", f'$ whoknows ask "{QUESTION}" --top 3')
    say_whose(advisor)
    say_routing(routing)
    say("", "Next: `whoknows serve` shows it in a browser, and `whoknows run SOURCE` reads yours.")
