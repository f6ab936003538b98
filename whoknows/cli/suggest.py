"""List the open questions that suit one person."""

from argparse import ArgumentParser, Namespace

from whoknows.cli.options import add_json, add_settings, add_workspace, settings_of
from whoknows.cli.output import print_json, say, say_reasons, say_whose, standing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("person", nargs="+", metavar="PERSON", help="an id or a name")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="questions to list (5)")
    add_workspace(parser)
    add_settings(parser)
    add_json(parser)


def main(options: Namespace) -> None:
    from whoknows.serving.advisor import load

    person, days = " ".join(options.person), settings_of(options).digest.open_days
    advisor = load(options.workspace, options.community)
    suggestions = advisor.suggest(person, top=options.top, days=days)
    if options.json:
        user_id = advisor.catalogue.people["id"][advisor.find_person(person)]
        print_json({"user_id": user_id, "questions": suggestions})
        return
    say_whose(advisor)
    if not suggestions:
        further = f"`--set digest.open_days={10 * days:g}` looks further back."
        say(f"No question of the last {days:g} days is open to them. {further}")
    for place, question in enumerate(suggestions, 1):
        say("", f"{place}. {question.title}  {question.url or ''}".rstrip())
        say(f"   Asked {question.created:%Y-%m-%d}; {standing(question.expert)}")
        say_reasons(question.expert)
