"""Which model a community has published, and the ones before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.storage.files import locked
from whoknows.storage.workspace import Home, read_json, write_json

KEPT_MODELS = 3  # the published one, and two to roll back to
KEPT_RECORDS = 400


@dataclass(frozen=True)
class Release:
    id: str
    trained: str
    refreshed: str | None
    artifacts: dict[str, str]  # by role: encoder, history, catalogue and the published models
    tables: str  # the digest of the community's tables that it has seen
    data: dict[str, Any]  # their summary
    results: list[dict[str, Any]]
    settings: dict[str, Any]
    run_url: str | None

    def figure(self, protocol: str, model: str, metric: str) -> dict[str, Any] | None:
        """A headline row of the results."""
        wanted = {"protocol": protocol, "model": model, "metric": metric}
        wanted_items = (wanted | {"variant": None, "subset": None}).items()
        rows = (row for row in self.results if wanted_items <= row.items())
        return next((row for row in rows if row["value"] is not None), None)

    def quality(self) -> dict[str, dict[str, Any] | None]:
        """The rows that the trend in quality follows."""
        mrr, auc = self.figure("replay", "router", "mrr"), self.figure("worker-auc", "iglms", "auc")
        return {"mrr": mrr, "auc": auc}

    def data_age_days(self) -> float:
        return (datetime.now(UTC) - datetime.fromisoformat(self.data["last"])) / timedelta(days=1)


@dataclass
class Releases:
    """Oldest first. The last one is published."""

    line: list[Release] = field(default_factory=list)
    rolled_back: list[str] = field(default_factory=list)

    @property
    def current(self) -> Release | None:
        return self.line[-1] if self.line else None


def read_releases(home: Home) -> Releases:
    if not home.releases_file.exists():
        return Releases()
    return read_json(
        home.releases_file,
        lambda stored: Releases([Release(**one) for one in stored["line"]], stored["rolled_back"]),
    )


def is_readable(home: Home, release: Release) -> bool:
    artifacts = home.workspace.artifacts
    names = release.artifacts.values()  # an old release has none
    return bool(names) and all(artifacts.named(name).is_whole() for name in names)


@contextmanager
def changing_releases(home: Home, or_start_anew: bool = False) -> Iterator[Releases]:
    """Read, change and write back, one process at a time. A damaged list can be set aside."""
    home.state.mkdir(parents=True, exist_ok=True)
    with locked(home.state / ".releases.lock"):
        try:
            releases = read_releases(home)
        except WhoknowsError:
            if not or_start_anew:
                raise
            home.releases_file.replace(home.releases_file.with_suffix(".damaged"))
            releases = Releases()
        before = Releases(list(releases.line), list(releases.rolled_back))
        yield releases
        if releases == before:
            return
        # A server may still be answering from the outgoing model, so it counts as just used.
        for name in before.current.artifacts.values() if before.current else ():
            home.workspace.artifacts.named(name).touch()
        line = releases.line[-KEPT_RECORDS:]
        line[:-KEPT_MODELS] = map(_headlines_only, line[:-KEPT_MODELS])
        write_json(home.releases_file, asdict(Releases(line, releases.rolled_back)))


def roll_back(home: Home) -> Release:
    """Withdraw the published model, and return the one that takes its place."""
    with changing_releases(home) as releases:
        if len(releases.line) < 2:
            raise WhoknowsError(f"{home.name} has no earlier model to go back to.")
        if not is_readable(home, releases.line[-2]):
            raise WhoknowsError(
                f"The earlier model of {home.name} is no longer on disk; the last {KEPT_MODELS} "
                "are kept. Train on the data you want with `whoknows run SOURCE --force publish`."
            )
        releases.rolled_back.append(releases.line.pop().id)
        return releases.line[-1]


def _headlines_only(release: Release) -> Release:
    """An old release keeps what the trend in quality needs, and lets go of its artifacts."""
    kept = [row for row in release.quality().values() if row]
    return replace(release, artifacts={}, settings={}, results=kept)
