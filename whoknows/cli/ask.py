"""`whoknows ask`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_routing, say_whose


@click.command()
@click.argument("title", nargs=-1, required=True, metavar="TITLE")
@click.option("--body", metavar="T", help="The question's text.")
@click.option("--tag", "tags", multiple=True, metavar="T", help="May be repeated.")
@click.option("--asker", metavar="PERSON", help="An id, handle or name. They are not proposed.")
@click.option(
    "--expertise-only",
    is_flag=True,
    help="List who knows most, whether or not they are still around.",
)
@options.top
@options.model
@options.workspace
@options.community
@options.as_json
def ask(
    title: tuple[str, ...],
    body: str | None,
    tags: tuple[str, ...],
    asker: str | None,
    expertise_only: bool,
    top: int,
    model: str,
    workspace: str | None,
    community: str | None,
    as_json: bool,
) -> None:
    """Say who should answer a question, and why."""
    from whoknows.compiled import interpreted
    from whoknows.loading import load
    from whoknows.serving.advisor import ROUTER

    advisor = load(workspace, community)
    with interpreted(model == ROUTER and not expertise_only):
        routing = advisor.ask(
            " ".join(title),
            body,
            tags=tags,
            asker_id=asker,
            top=top,
            model=model,
            expertise_only=expertise_only,
        )
    if as_json:
        print_json({"community": advisor.home.name, **vars(routing)})
    else:
        say_whose(advisor)
        say_routing(routing)
        routed = any(expert.chance is not None for expert in routing.experts)
        if routed and (fallback := advisor.model(ROUTER).note):
            say("", fallback)
