"""Printing. A community's text is shown as text, and never steers the terminal."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from whoknows.report.formats import as_json, chance
from whoknows.report.headlines import as_text, headlines

if TYPE_CHECKING:
    from whoknows.serving.advisor import Advisor
    from whoknows.serving.reasons import Expert
    from whoknows.serving.routing import Routing
    from whoknows.storage.workspace import Home

WIDTH = 78


def printable(text: str) -> str:
    """One line, without control characters or marks that reverse the text's direction."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+", " ", text)


def say(*lines: str) -> None:
    print("\n".join(map(printable, lines)))


def print_json(content: Any) -> None:
    print(as_json(content))


@contextmanager
def stages_on_failure(wanted: bool) -> Iterator[None]:
    """With --json, a run that fails still prints how far it got."""
    try:
        yield
    except Exception as error:
        if wanted and hasattr(error, "stages"):
            print_json({"stages": error.stages, "results": [], "error": str(error)})
        raise


def say_whose(advisor: "Advisor") -> None:
    kind = " (made-up people and posts)" if advisor.synthetic else ""
    say(f"{advisor.home.name}{kind}, as of {advisor.published.data['last'][:10]}")


def say_routing(routing: "Routing") -> None:
    for remark in filter(None, [*routing.remarks, routing.note]):
        say(remark)
    for place, expert in enumerate(routing.experts, 1):
        _say_person(f"{place}. {expert.name}: {standing(expert)}", expert)
    if specialist := routing.quiet_specialist:
        _say_person(f"{specialist.name} knows the subject, but has gone quiet", specialist)


def standing(expert: "Expert") -> str:
    from whoknows.models.model import HORIZON  # slow to import

    basis = "knows the subject" if expert.basis == "knowledge" else "only active"
    if expert.chance is None:
        return f"score {expert.score:.3g}, {basis}"
    return f"{chance(expert.chance)} chance of answering within {HORIZON.days} days, {basis}"


def _say_person(heading: str, expert: "Expert") -> None:
    say("", f"{heading}, last active {expert.last_active:%Y-%m-%d}  {expert.url or ''}".rstrip())
    say_reasons(expert)


def say_reasons(expert: "Expert") -> None:
    say(*(f"   - {reason.text}  {reason.url or ''}".rstrip() for reason in expert.why))


def say_results(results: list[dict[str, Any]]) -> None:
    for table in headlines(results):
        print(f"\n{as_text(table)}")


def say_overview(home: "Home") -> None:
    from whoknows.overview import overview

    for finding in overview(home):
        details = textwrap.wrap(" ".join(finding.details), WIDTH)
        say("", f"{finding.question} {finding.answer}", *(f"  {line}" for line in details))


def say_run(outcome: dict[str, Any], workspace: str | None) -> None:
    from whoknows.storage.workspace import Workspace

    say_overview(Workspace.at(workspace).home(outcome["community"]))
    say_results(outcome["results"])
    states = list(outcome["stages"].values())
    say("", f"Stages: {states.count('Completed')} computed, {states.count('Cached')} cached.")
    if outcome["held_back"]:
        say("The model was held back. `whoknows run SOURCE --force publish` overrides that.")
    else:
        say(f"The model of {outcome['community']} is published.")
