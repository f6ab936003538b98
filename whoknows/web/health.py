"""`/api/health`. It never waits for a thread or a model, so it answers however busy the rest is."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import Advisor
from whoknows.web.follower import Follower
from whoknows.web.inputs import Community
from whoknows.web.watcher import NoModel, Watcher

Status = Literal["ok", "waiting", "stale", "failing"]  # the worst comes last

router = APIRouter(prefix="/api")


@dataclass(frozen=True)
class LoadedModel:
    id: str
    community: str
    synthetic: bool
    trained: str
    refreshed: str | None
    newest_post: str
    data_age_days: float


@dataclass(frozen=True)
class Health:
    """`waiting`: nothing is published. `stale`: an older model answers. `failing`: none can."""

    status: Status
    model: LoadedModel | None = None
    problem: str | None = None
    communities: dict[str, Status] = field(default_factory=dict)


@router.get("/health")
@router.head("/health", include_in_schema=False)  # as uptime monitors ask
async def health(request: Request, response: Response, community: Community = None) -> Health:
    """Which communities and model are loaded. Without the token, it gives the status alone."""
    admitted = request.state.admitted
    try:
        report = _of_server(request.app.state.watcher, community if admitted else None)
    except NoModel as error:
        report = Health("waiting", problem=str(error))
    if report.status == "failing":
        response.status_code = 503
    return report if admitted else Health(report.status)


def _of_server(watcher: Watcher, community: str | None) -> Health:
    """That of the community which is named, or else of the one that is worst off."""
    named = community or not watcher.followers
    followers = [watcher.follower(community)] if named else watcher.followers.values()
    reports = {follower.home.name: _of_community(follower) for follower in followers}
    worst = max(reports.values(), key=lambda report: get_args(Status).index(report.status))
    usual = reports.get(community or watcher.default or "")
    statuses = {name: report.status for name, report in reports.items()}
    return replace(worst, model=usual.model if usual else None, communities=statuses)


def _of_community(follower: Follower) -> Health:
    if not (directory := follower.directory):
        return Health("failing", problem=follower.problem)
    try:
        directory.advisor.allowed()  # nobody is named while the opt-outs cannot be read
    except WhoknowsError as error:
        return Health("failing", problem=str(error))
    status: Status = "stale" if follower.problem else "ok"
    return Health(status, _loaded(directory.advisor), follower.problem)


def _loaded(advisor: Advisor) -> LoadedModel:
    release = replace(advisor.release, data=advisor.published.data)
    return LoadedModel(
        id=release.id,
        community=advisor.home.name,
        synthetic=advisor.synthetic,
        trained=release.trained,
        refreshed=release.refreshed,
        newest_post=release.data["last"],
        data_age_days=round(release.data_age_days(), 2),
    )
