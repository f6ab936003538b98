"""What an operator sees of a run: its name, progress and results, and word of a failure."""

import logging
import math
import os
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.runtime import flow_run

from whoknows.flows.run import Run, in_prefect, now

log = logging.getLogger(__name__)

NOTIFY = "WHOKNOWS_NOTIFY"


def run_name(verb: str) -> Callable[[], str]:
    def name() -> str:
        given = flow_run.parameters
        sources = [given.get("community") or given.get("source"), *given.get("sources", [])]
        subjects = [PurePath(re.split("[?#]", source)[0]).name for source in sources if source]
        # Prefect fills in braces.
        return re.sub("[{}]", "", " ".join([verb, *subjects, now()[:16].replace("T", " ")]))

    return name


def progress_bar(stages: int) -> Callable[[float], None] | None:
    if not in_prefect():
        return None
    bar: Any = create_progress_artifact(0, description="Stages done")

    def advance(done: float) -> None:
        update_progress_artifact(bar, min(100, 100 * done / stages))

    return advance


def conclude(
    run: Run,
    data: dict[str, Any],
    results: list[dict[str, Any]],
    notes: list[str],
) -> dict[str, Any]:
    """The flow's result. The flow shows it in the UI itself, so that cached runs show it too."""
    name, held_back = run.home.name, run.held_back
    for note in notes:
        log.warning(note)
    if held_back:
        log.warning(f"Not published. {held_back}")
    if in_prefect():
        counts = {key: data[key] for key in ("questions", "answers", "answerers", "first", "last")}
        verdict = f"Not published. {held_back}" if held_back else "The published model is current."
        show(name, "history", [counts], " ".join([verdict, *data["notes"], *notes]))
        show_results(run, results)
        if run.on_stage:
            run.on_stage(math.inf)
        if held_back:
            _tell_operator(f"whoknows held back a model of {name}", held_back)
    return {
        "community": name,
        "stages": run.stages,
        "seconds": run.seconds,
        "data": data,
        "notes": notes,
        "held_back": held_back,
        "results": [{"community": name, **row} for row in results],
    }


def show(community: str, subject: str, rows: list[dict[str, Any]], description: str) -> None:
    create_table_artifact(rows, key=_key(community, subject), description=description)


def show_results(run: Run, results: list[dict[str, Any]]) -> None:
    from whoknows.report.headlines import as_markdown, headlines
    from whoknows.tasks.report import charts

    if tables := headlines(results):
        pictures = run(charts, tables).load()
        markdown = "\n\n".join(
            f"{as_markdown(table)}\n\n![{table['title']}]({picture})"
            for table, picture in zip(tables, pictures, strict=True)
        )
        key = _key(run.home.name, "results")
        create_markdown_artifact(markdown, key=key, description="Results, with 95% intervals")


def notify(flow: Any, flow_run: Any, state: Any) -> None:
    """Prefect calls this when a run fails."""
    title = f"whoknows failed: {flow_run.name}"
    cause = re.sub(r"^Flow run encountered an exception: (\w+: )?", "", state.message or "")
    if flow_run.deployment_id:  # a command tells of its own failure
        log.critical(f"{title}. {cause}")  # no lower level reaches the scheduler's output
    _tell_operator(title, cause or "No cause was given.")


def _tell_operator(title: str, text: str) -> None:
    from whoknows.digest.sending import send

    for address in os.environ.get(NOTIFY, "").split():
        if not send(address, title, text):
            log.error(f"An address in {NOTIFY} could not be reached.")


def _key(community: str, subject: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{community}-{subject}".lower()).strip("-")
