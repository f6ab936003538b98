"""`whoknows suggest`."""

import click

from whoknows.cli import options
from whoknows.cli.output import print_json, say, say_reasons, say_whose, standing


@click.command(epilog="PERSON is an id, a handle or a name.")
@click.argument("person", nargs=-1, required=True, metavar="PERSON")
@options.top
@options.usual
def suggest(
    person: tuple[str, ...],
    top: int,
    workspace: str | None,
    community: str | None,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """List the open questions that suit one person."""
    from whoknows.loading import load

    who, settings = " ".join(person), options.settings_of(workspace, assignments)
    days = settings.digest.open_days
    advisor = load(workspace, community)
    suggestions = advisor.suggest(who, top=top, days=days, settings=settings.open)
    if as_json:
        user_id = advisor.catalogue.people["id"][advisor.find_person(who)]
        print_json({"user_id": user_id, "questions": suggestions})
        return
    say_whose(advisor)
    if not suggestions:
        further = f"`--set digest.open_days={10 * days:g}` looks further back."
        say(f"They have no real chance at any open question of the last {days:g} days. {further}")
    for place, question in enumerate(suggestions, 1):
        say("", f"{place}. {question.title}  {question.url or ''}".rstrip())
        say(f"   Asked {question.created:%Y-%m-%d}; {standing(question.expert)}")
        say_reasons(question.expert)
