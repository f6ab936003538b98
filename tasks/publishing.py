"""Putting a model into service, unless it would be a step back."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from whoknows.models.router.model import Router
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact, digest_of
from whoknows.storage.files import now
from whoknows.storage.releases import COUNTED, Release, Releases, changing_releases, is_readable
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home
from whoknows.tasks.stage import stage


@dataclass(frozen=True)
class Verdict:
    held_back: str | None = None  # and why
    shrunk: bool = False
    changed: bool = True

    def __str__(self) -> str:
        return "held back" if self.held_back else "in service"


@stage(str, kind="acts")
def publish(
    tables: Artifact,
    served: dict[str, Artifact],
    *,
    home: Home,
    used: Settings,
    run_url: str | None,
    force: bool,
) -> Verdict:
    """Puts a newly trained model into service, unless a check holds it back."""
    new = new_release(tables, served, used, run_url)
    with changing_releases(home, or_start_anew=True) as releases:
        current = releases.current
        if current and (current.id, current.tables) == (new.id, new.tables):
            releases.line[-1] = replace(current, artifacts=new.artifacts, settings=new.settings)
            return Verdict(changed=force)
        if current and not force:
            if reason := shrinkage(releases, new.data, used):
                return Verdict(f"{reason} The current model stays.", shrunk=True)
            if is_readable(home, current) and (reason := _objection(new, releases, served)):
                return Verdict(f"{reason} The current model stays.")
        releases.put(new, force)
    return Verdict()


@stage(str, kind="acts")
def publish_refresh(
    tables: Artifact, served: dict[str, Artifact], *, home: Home, old: Release
) -> Verdict:
    """Puts the published model's newer state into service."""
    with changing_releases(home) as releases:
        current = releases.current
        if not current or current.artifacts != old.artifacts:
            return Verdict(changed=False)  # another run got there first, and the next catches up
        artifacts = current.artifacts | {role: made.name for role, made in served.items()}
        releases.put(replace(current, refreshed=now(), artifacts=artifacts, **_seen(tables)))
    return Verdict()


def new_release(
    tables: Artifact, served: dict[str, Artifact], used: Settings, run_url: str | None
) -> Release:
    return Release(
        id=digest_of({role: artifact.digest for role, artifact in served.items()})[:8],
        trained=now(),
        refreshed=None,
        artifacts={role: artifact.name for role, artifact in served.items()},
        results=[],
        settings=used.model_dump(mode="json"),
        run_url=run_url,
        **_seen(tables),
    )


def shrinkage(releases: Releases, data: dict[str, Any], settings: Settings) -> str | None:
    """It is measured from the history's recent peak, so that small losses add up."""
    for posts in COUNTED:
        most = releases.largest(posts)
        if data[posts] < (1 - settings.operations.most_shrinkage) * most:
            return f"The history has shrunk from {most:,} {posts} to {data[posts]:,}."
    return None


def _seen(tables: Artifact) -> dict[str, Any]:
    return {"tables": tables.digest, "data": asdict(tables.load(Tables).summary)}


def _objection(new: Release, releases: Releases, served: dict[str, Artifact]) -> str | None:
    if new.id in releases.rolled_back:
        return "This very model was rolled back."
    return served["router"].load(Router).objection()
