"""The light refresh: new posts and activity reach the published model, with no refit."""

from dataclasses import replace
from functools import partial
from typing import Any

from prefect import flow

from whoknows.errors import WhoknowsError
from whoknows.flows import watch
from whoknows.flows.reading import read_tables
from whoknows.flows.run import Run, now, working_in
from whoknows.models.registry import PUBLISHED
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.storage.releases import Release, is_readable, read_releases
from whoknows.storage.workspace import Workspace
from whoknows.tasks import routing, text
from whoknows.tasks.publishing import publish_refresh
from whoknows.tasks.sources import Origin

STAGES = 8


@flow(
    name="whoknows-refresh",
    flow_run_name=watch.run_name("refresh"),
    on_failure=[watch.notify],
    on_crashed=[watch.notify],
)
def refresh(
    source: str,
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
) -> dict[str, Any]:
    """Brings the published model up to the source's newest posts, without training.

    Args:
        source: A site name, a URL, an archive, a folder or a file.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, if not the one taken from the source.
        settings: Only those for reading the source and for operations apply.
    """
    origin = Origin.of(source, Workspace.at(workspace), community, settings)
    with working_in(origin.home.workspace, settings) as cluster:
        old = read_releases(origin.home).current
        if not old or not is_readable(origin.home, old):
            raise WhoknowsError(
                f"The model of {origin.home.name} is missing or damaged, so it cannot be "
                "refreshed. Train one with `whoknows run SOURCE`."
            )
        run = Run(origin.home, settings, cluster, on_stage=watch.progress_bar(STAGES))
        with run.recorded("refresh", origin):
            tables = read_tables(run, origin)
            if tables.digest == old.tables:
                return watch.conclude(run, old.data, [], ["No new posts."])
            new = _caught_up(run, old, tables)
            work = partial(publish_refresh, run.home, old, new, settings.operations)
            run.held_back = run.step("publish", work)
            return watch.conclude(run, new.data, [], [])


def _caught_up(run: Run, old: Release, tables: Artifact) -> Release:
    served = {
        role: run.home.workspace.artifacts.named(name) for role, name in old.artifacts.items()
    }
    history = run(text.catch_up, tables, served["encoder"], served["history"])
    jobs = {"catalogue": partial(run, routing.catalogue, tables, history, served["encoder"])}
    for model in PUBLISHED:
        jobs[model] = partial(
            run, routing.observe, served[model], history, label=f"observe:{model}"
        )
    served |= dict(zip(jobs, run.together(jobs.values(), at_once=2), strict=True), history=history)
    artifacts = {role: artifact.name for role, artifact in served.items()}
    return replace(
        old, refreshed=now(), artifacts=artifacts, tables=tables.digest, data=tables.load()
    )
