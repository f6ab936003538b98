"""`whoknows demo`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_routing, say_run, say_whose

QUESTION = "Why is my sourdough loaf so dense?"


@click.command()
@options.workspace
@options.assignments
@options.as_json
def demo(workspace: str | None, assignments: tuple[str, ...], as_json: bool) -> None:
    """Train on a synthetic community, then route a question."""
    from whoknows.flows.launch import launch
    from whoknows.loading import load
    from whoknows.storage.workspace import DEMO

    outcome = launch("pipeline", DEMO, workspace, DEMO, options.settings_of(workspace, assignments))
    advisor = load(workspace, DEMO)
    routing = advisor.ask(QUESTION, top=3)
    if as_json:
        print_json(outcome | {"synthetic": True, "question": QUESTION, "experts": routing.experts})
        return
    say_run(outcome, workspace)
    say("", f'$ whoknows ask "{QUESTION}" --top 3')
    say_whose(advisor)
    say_routing(routing)
    say("", "Next: `whoknows serve` shows it in a browser, and `whoknows run SOURCE` reads yours.")
