"""A community's deployments, and the process that serves them."""

import asyncio
import logging
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from uuid import UUID

from filelock import Timeout
from prefect import get_client, serve
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Schedule
from prefect.server.schemas.schedules import CronSchedule as ServerCron
from prefect.states import Cancelled, Crashed
from prefect.types.entrypoint import EntrypointType

from whoknows.digest.addresses import check_addresses
from whoknows.errors import WhoknowsError
from whoknows.flows.evaluate import evaluate
from whoknows.flows.pipeline import pipeline
from whoknows.flows.reading import parse
from whoknows.flows.refresh import refresh
from whoknows.flows.run import Run
from whoknows.flows.server import prefect_server
from whoknows.flows.upgrade import open_workspace
from whoknows.settings import Settings
from whoknows.storage.files import locked, now
from whoknows.storage.latest_read import home_continued, home_reading
from whoknows.storage.origin import Origin, likeliest_home
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home, write_json

log = logging.getLogger(__name__)

AT_ONCE = 2  # runs, so that a long retrain does not hold up the digests
TICKS_SEEN = 1000  # of a schedule, in which to find its longest pause


@dataclass(frozen=True)
class Timetable:
    """Cron expressions; `off` leaves a deployment to be started by hand."""

    retrain: str
    refresh: str
    digest: str | None  # None: after every refresh
    evaluate: str
    timezone: str

    def schedule(self, job: str) -> Schedule | None:
        expression = getattr(self, job)
        if expression in ("off", None):
            return None
        try:
            CronSchedule(cron=expression, timezone=self.timezone)  # `Cron` does not check the zone
            return Cron(expression, timezone=self.timezone)
        except ValueError:
            raise WhoknowsError(
                f"The schedule {expression!r} in {self.timezone!r} is not valid. Give five cron "
                "fields, such as '0 3 * * *', and a zone such as Europe/Berlin."
            ) from None

    def longest_gap(self) -> float | None:
        """The most seconds that may pass between two reads of the source, if any is scheduled."""
        gaps = []
        for job in filter(self.schedule, ("retrain", "refresh", "digest")):
            schedule = ServerCron(cron=getattr(self, job), timezone=self.timezone)
            ticks = asyncio.run(schedule.get_dates(TICKS_SEEN))
            gaps.append(max((b - a).total_seconds() for a, b in pairwise(ticks)))
        return min(gaps, default=None)


def deployments(origin: Origin, timetable: Timetable, send: bool) -> list[RunnerDeployment]:
    home = origin.home
    shared = {
        "source": origin.address,
        "workspace": str(home.workspace.root),
        "community": home.name,
        "settings": origin.settings.model_dump(mode="json"),
    }
    jobs: dict[str, tuple[Any, dict[str, Any]]] = {
        "retrain": (pipeline, {"evaluate": False}),
        "refresh": (refresh, {"digest": timetable.digest is None, "send": send}),
        "digest": (refresh, {"digest": True, "send": send}),
        "evaluate": (evaluate, {"keep": True}),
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
    source: str,
    workspace: str | None,
    community: str | None,
    settings: Settings,
    timetable: Timetable,
    send: bool,
    port: int,
) -> None:
    """Serve until stopped.

    The limit on runs lives in this process and dies with it. A slot held on the server would
    outlast a killed run, and block the next ones.
    """
    gap = timetable.longest_gap()
    home = _home_of(source, workspace, community, settings)
    served = deployments(Origin.of(source, home, settings), timetable, send)
    if send:
        check_addresses(home, source, settings)
    with home.workspace.in_use():
        home.state.mkdir(parents=True, exist_ok=True)
    try:
        turn = locked(home.schedule_lock, timeout=1).acquire()  # `status` takes it for an instant
    except Timeout:
        raise WhoknowsError(f"{home.name} is already being scheduled. Stop that first.") from None
    with turn, prefect_server(home.workspace, port) as address:
        home.schedule_file.unlink(missing_ok=True)
        if gap:
            write_json(home.schedule_file, {"since": now(), "longest_gap": gap})
        ids: list[Any] = [deployment.apply() for deployment in served]
        _close_abandoned_runs(ids)
        if not home.releases_file.exists():
            log.info("%s has no model yet, so its first training starts now.", home.name)
            with get_client(sync_client=True) as client:
                client.create_flow_run_from_deployment(ids[0], parameters={"evaluate": True})
        names = ", ".join(deployment.name for deployment in served)
        log.info("Serving %s. Watch them at %s, and stop with Ctrl-C.", names, address)
        serve(*served, limit=AT_ONCE, print_starting_message=False)


def _home_of(source: str, workspace: str | None, community: str | None, settings: Settings) -> Home:
    """Deployments name their community, so a new file is read now to learn whose it is."""
    place = open_workspace(workspace)
    home = likeliest_home(place, source, community, settings)
    origin = Origin.of(source, home, settings)
    is_new = home_reading(place, origin.address) is None
    if community or not (origin.is_file and is_new and place.published()):
        return home
    with place.in_use():
        run = Run(home, settings)
        return home_continued(run.result(parse(run, source).tables).load(Tables), home, True)


def _close_abandoned_runs(deployment_ids: list[UUID]) -> None:
    """A scheduler that was killed leaves runs marked as running, and a backlog of missed ones."""
    begun = filters.FlowRunFilterStateType(any_=[StateType.RUNNING, StateType.PENDING])
    late = filters.FlowRunFilterStateName(any_=["Late"])
    endings: list[tuple[filters.FlowRunFilterState, Any]] = [
        (
            filters.FlowRunFilterState(type=begun),
            Crashed(message="The scheduler stopped during this run."),
        ),
        (
            filters.FlowRunFilterState(name=late),
            Cancelled(message="Missed while the scheduler was stopped."),
        ),
    ]
    ours = filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=deployment_ids))
    with get_client(sync_client=True) as client:
        for state, ending in endings:
            wanted = filters.FlowRunFilter(state=state)
            while runs := client.read_flow_runs(deployment_filter=ours, flow_run_filter=wanted):
                for run in runs:
                    client.set_flow_run_state(run.id, ending.fresh_copy(), force=True)
