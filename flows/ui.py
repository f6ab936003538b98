"""What an operator sees of a run under Prefect: its name, its results, and word of a failure."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.runtime import flow_run

from whoknows.errors import WhoknowsError
from whoknows.flows.run import Run
from whoknows.report.headlines import as_markdown, headlines
from whoknows.storage.attempts import latest_attempts
from whoknows.storage.files import now
from whoknows.storage.workspace import Workspace
from whoknows.tasks.report import charts

log = logging.getLogger(__name__)

NOTIFY = "WHOKNOWS_NOTIFY"
COUNTS = "questions", "answers", "answerers", "first", "last"


def run_name(verb: str) -> Callable[[], str]:
    def name() -> str:
        given = flow_run.parameters
        sources = [given.get("community") or given.get("source"), *given.get("sources", [])]
        subjects = [PurePath(re.split("[?#]", source)[0]).name for source in sources if source]
        # Prefect fills in braces.
        return re.sub("[{}]", "", " ".join([verb, *subjects, now()[:16].replace("T", " ")]))

    return name


def show_outcome(run: Run, outcome: dict[str, Any]) -> None:
    """The flow does this itself, so that a run whose stages were all cached shows it too."""
    name, held_back = run.home.name, outcome.get("held_back")
    if data := outcome.get("data"):
        remarks = [f"Not published. {held_back}"] if held_back else []
        remarks += [*data["notes"], *outcome["notes"]]
        table(name, "history", [{key: data[key] for key in COUNTS}], " ".join(remarks))
    if tables := headlines(outcome.get("results", [])):
        pictures = run.result(run(charts, outcome["results"])).load(list)
        markdown = "\n\n".join(
            f"{as_markdown(one)}\n\n![{one['title']}]({picture})"
            for one, picture in zip(tables, pictures, strict=True)
        )
        key = _key(name, "results")
        create_markdown_artifact(markdown, key=key, description="Results, with 95% intervals")
    for subject, (rows, description) in outcome.get("tables", {}).items():
        table(name, subject, rows, description)
    before = latest_attempts(run.home).get(run.attempt.kind)
    if held_back and held_back != (before and before.held_back):
        _tell_operator(f"whoknows held back a model of {name}", held_back)


def table(community: str, subject: str, rows: list[dict[str, Any]], description: str) -> None:
    """Give it no post's text: Prefect's database would keep that after the post is withdrawn."""
    create_table_artifact(rows, key=_key(community, subject), description=description)


def notify(flow: Any, flow_run: Any, state: Any) -> None:
    """Prefect calls this when a run fails."""
    title = f"whoknows failed: {flow_run.name}"
    cause = re.sub(r"^Flow run encountered an exception: (\w+: )?", "", state.message or "")
    if flow_run.deployment_id:  # a command tells of its own failure
        log.critical(f"{title}. {cause}")  # no lower level reaches the scheduler's output
    if not (flow_run.deployment_id and _is_old_news(flow_run.parameters, cause)):
        _tell_operator(title, cause or "No cause was given.")


def _is_old_news(parameters: dict[str, Any], cause: str) -> bool:
    """A source that stays broken would otherwise raise the alarm every few minutes."""
    with suppress(WhoknowsError, KeyError):
        home = Workspace.at(parameters["workspace"]).home(parameters["community"])
        return any(one.repeated and one.error == cause for one in latest_attempts(home).values())
    return False


def _tell_operator(title: str, text: str) -> None:
    from whoknows.digest.sending import send

    for address in os.environ.get(NOTIFY, "").split():
        if not send(address, title, text):
            log.error(f"An address in {NOTIFY} could not be reached.")


def _key(community: str, subject: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{community}-{subject}".lower()).strip("-")
