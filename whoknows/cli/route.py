"""`whoknows route`."""

from pathlib import Path

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_routing, say_whose


@click.command(
    epilog="FILE is JSON Lines or CSV: id, title, and optionally body, tags, asker_id, created."
)
@click.argument("file")
@options.top
@options.model
@options.usual
def route(
    file: str,
    top: int,
    model: str,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say who should answer each question in a file."""
    from whoknows.loading import load
    from whoknows.sources.question_file import read_questions

    advisor = load(workspace, community)
    questions = read_questions(Path(file), options.settings_of(workspace, assignments).source)
    routings = advisor.route(questions, top=top, model=model)
    if not as_json:
        say_whose(advisor)
    for title, routing in zip(questions["title"], routings, strict=True):
        if as_json:
            print_json(routing)
        else:
            say("", f"== {routing.id}: {title or ''}")
            say_routing(routing)
