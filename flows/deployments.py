"""The three deployments of a community, and the process that serves them."""

import logging
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from filelock import Timeout
from prefect import get_client, serve
from prefect.client.schemas import filters
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Schedule
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType

from whoknows.errors import WhoknowsError
from whoknows.flows.digest import digest
from whoknows.flows.pipeline import pipeline
from whoknows.flows.refresh import refresh
from whoknows.flows.server import prefect_server
from whoknows.sources.locate import Local
from whoknows.storage.files import locked
from whoknows.tasks.sources import Origin

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timetable:
    """Cron expressions; `off` leaves a deployment to be started by hand."""

    retrain: str
    refresh: str
    digest: str
    timezone: str

    def schedule(self, job: str) -> Schedule | None:
        expression = getattr(self, job)
        if expression == "off":
            return None
        try:
            CronSchedule(cron=expression, timezone=self.timezone)  # `Cron` does not check the zone
            return Cron(expression, timezone=self.timezone)
        except ValueError:
            raise WhoknowsError(
                f"The schedule {expression!r} in {self.timezone!r} is not valid. Give five cron "
                "fields, such as '0 3 * * *', and a zone such as Europe/Berlin."
            ) from None


def deployments(
    source: str, origin: Origin, timetable: Timetable, send: bool
) -> list[RunnerDeployment]:
    home = origin.home
    shared = {
        "workspace": str(home.workspace.root),
        "community": home.name,
        "settings": origin.settings.model_dump(mode="json"),
    }
    source = str(origin.source.path) if isinstance(origin.source, Local) else source
    jobs: dict[str, tuple[Any, dict[str, Any]]] = {
        "retrain": (pipeline, {"source": source}),
        "refresh": (refresh, {"source": source}),
        "digest": (digest, {"send": send}),
    }
    return [
        flow.to_deployment(
            name=f"{job}-{home.name}",
            schedule=timetable.schedule(job),
            parameters=shared | parameters,
            tags=[home.name],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for job, (flow, parameters) in jobs.items()
    ]


def serve_schedule(
    source: str, origin: Origin, timetable: Timetable, send: bool, port: int
) -> None:
    """Serve until stopped, one run at a time.

    The limit lives in this process and dies with it. A slot held on the server would outlast a
    killed run, and block the next ones.
    """
    home, served = origin.home, deployments(source, origin, timetable, send)
    with home.workspace.in_use():
        home.state.mkdir(parents=True, exist_ok=True)
    try:
        turn = locked(home.state / ".schedule.lock", timeout=0).acquire()
    except Timeout:
        raise WhoknowsError(f"{home.name} is already being scheduled. Stop that first.") from None
    with turn, prefect_server(home.workspace.root / "prefect", port) as address:
        ids: list[Any] = [deployment.apply() for deployment in served]
        _close_abandoned_runs(ids)
        if not home.releases_file.exists():
            log.info("%s has no model yet, so its first training starts now.", home.name)
            with get_client(sync_client=True) as client:
                client.create_flow_run_from_deployment(ids[0])
        names = ", ".join(deployment.name for deployment in served)
        log.info("Serving %s. Watch them at %s, and stop with Ctrl-C.", names, address)
        serve(*served, limit=1, print_starting_message=False)


def _close_abandoned_runs(deployment_ids: list[UUID]) -> None:
    """A scheduler that was killed leaves runs marked as running, and a backlog of missed ones."""
    endings: dict[str, Any] = {
        "Running": Crashed(message="The scheduler stopped during this run."),
        "Pending": Crashed(message="The scheduler stopped before this run began."),
        "Late": Cancelled(message="Missed while the scheduler was stopped."),
    }
    ours = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=deployment_ids))
    states = filters.FlowRunFilterState(name=filters.FlowRunFilterStateName(any_=list(endings)))
    with get_client(sync_client=True) as client:
        while runs := client.read_flow_runs(
            deployment_filter=ours, flow_run_filter=filters.FlowRunFilter(state=states)
        ):
            for run in runs:
                ending = endings[run.state_name or ""].fresh_copy()
                client.set_flow_run_state(run.id, ending, force=True)
