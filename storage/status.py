"""How a community is doing, in plain JSON values."""

from typing import Any

from whoknows.storage.cleanup import artifacts_needed_by, size_of
from whoknows.storage.releases import Release, is_readable, read_releases
from whoknows.storage.workspace import Home


def status_of(home: Home) -> dict[str, Any]:
    releases = read_releases(home)
    release = releases.current
    folders = [home.state, home.downloads, *artifacts_needed_by(home)]
    return {
        "community": home.name,
        "data": release and release.data,
        "data_age_days": release and round(release.data_age_days(), 2),
        "model": release
        and {
            "id": release.id,
            "trained": release.trained,
            "refreshed": release.refreshed,
            "readable": is_readable(home, release),
            "run_url": release.run_url,
        },
        "trend": [_quality(earlier) for earlier in releases.line],
        "runs": {
            kind: {name: value for name, value in run.items() if name != "artifacts"}
            for kind, run in home.last_runs().items()
        },
        "bytes": sum(map(size_of, folders)),
    }


def _quality(release: Release) -> dict[str, Any]:
    figures = {metric: row and row["value"] for metric, row in release.quality().items()}
    return {"id": release.id, "trained": release.trained, **figures}
