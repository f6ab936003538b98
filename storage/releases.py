"""Which model a community has published, and the ones before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.storage.files import locked, now
from whoknows.storage.workspace import FORMAT, Home, read_json, write_json

KEPT_MODELS = 3  # the published one, and two to roll back to
KEPT_RECORDS = 400
COUNTED = "questions", "answers"
PEAK_LASTS = timedelta(days=90)  # an export of a moving window may shrink for good, but slowly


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
    evaluated: str | None = None  # when `results` were measured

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
    peak: dict[str, Any] | None = None  # the most questions and answers of late, and `at` when
    format: int = FORMAT

    @property
    def current(self) -> Release | None:
        return self.line[-1] if self.line else None

    @property
    def evaluated(self) -> Release | None:
        """The newest that has results. Models are trained more often than they are evaluated."""
        return next((release for release in reversed(self.line) if release.results), None)

    def largest(self, posts: str) -> int:
        """The most questions, or answers, that the published history has had of late."""
        is_recent = self.peak and (
            datetime.now(UTC) - datetime.fromisoformat(self.peak["at"]) < PEAK_LASTS
        )
        return max(self.line[-1].data[posts], self.peak[posts] if self.peak and is_recent else 0)

    def put(self, release: Release, forced: bool = False) -> None:
        """Publish it. A forced one sets the size that later histories are compared with."""
        if forced or not self.line or all(release.data[p] >= self.largest(p) for p in COUNTED):
            self.peak = {"at": now(), **{posts: release.data[posts] for posts in COUNTED}}
        elif self.peak:
            self.peak = self.peak | {p: max(self.largest(p), release.data[p]) for p in COUNTED}
        if self.current and self.current.id == release.id:
            self.line.pop()
        self.line.append(release)
        self.rolled_back = [id_ for id_ in self.rolled_back if id_ != release.id]


def read_releases(home: Home) -> Releases:
    if not home.releases_file.exists():
        return Releases()

    def build(stored: dict[str, Any]) -> Releases:
        line = [Release(**one) for one in stored["line"]]
        return Releases(**{"format": 1, **stored, "line": line})

    return read_json(home.releases_file, build)


def is_readable(home: Home, release: Release) -> bool:
    """A catalogue does not count. It holds titles, so it goes when the source changes."""
    artifacts = home.workspace.artifacts
    names = [name for role, name in release.artifacts.items() if role != "catalogue"]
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
        before = replace(releases, line=[*releases.line], rolled_back=[*releases.rolled_back])
        yield releases
        if releases == before:
            return
        # A server may still be answering from the outgoing model, so it counts as just used.
        for name in before.current.artifacts.values() if before.current else ():
            home.workspace.artifacts.named(name).touch()
        line = releases.line[-KEPT_RECORDS:]
        line[:-KEPT_MODELS] = [_retired(old, releases) for old in line[:-KEPT_MODELS]]
        write_json(home.releases_file, asdict(replace(releases, line=line)))


def keep_results(home: Home, results: list[dict[str, Any]]) -> None:
    """Show these beside the published model, until a later evaluation."""
    with changing_releases(home) as releases:
        if releases.current and releases.current.results != results:
            releases.line[-1] = replace(releases.current, results=results, evaluated=now())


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


def _retired(release: Release, releases: Releases) -> Release:
    """An old release keeps what the trend in quality needs, and lets go of its artifacts."""
    headlines = [row for row in release.quality().values() if row]
    kept = release.results if release is releases.evaluated else headlines
    return replace(release, artifacts={}, settings={}, results=kept)
