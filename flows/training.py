"""The stages that put a model into service: training one, and refreshing it."""

import logging
from collections.abc import Sequence
from typing import Any, Literal, get_args

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.flows.experiments import usual_results
from whoknows.flows.reading import (
    encode,
    read_for_service,
    served_models,
    tokenise,
)
from whoknows.flows.run import Direct, Run, running
from whoknows.flows.upgrade import open_workspace
from whoknows.settings import Settings
from whoknows.storage.origin import likeliest_home
from whoknows.storage.releases import is_readable, keep_results, read_releases
from whoknows.tasks import publishing, serving, text
from whoknows.tasks.publishing import Verdict

log = logging.getLogger(__name__)

StageName = Literal[
    "download", "parse", "tokenise", "embed", "tfidf", "index", "lda", "skills", "encode",
    "refit", "router", "ql", "catalogue", "publish",
    "split", "graph", "train", "evaluate",
    "cut", "tfidf:replay", "index:replay", "lda:replay", "skills:replay", "encode:replay",
    "replay:router", "replay:ql", "replay:most-answers", "replay:recent", "replay:recent-in-tag",
    "replay", "results",
]  # fmt: skip
STAGES: tuple[str, ...] = get_args(StageName)


def train(
    engine: Direct,
    source: str,
    workspace: str | None,
    community: str | None,
    settings: Settings,
    force: Sequence[str] = (),
    evaluate: bool = True,
) -> dict[str, Any]:
    """The graph of the flow `pipeline`."""
    home = likeliest_home(open_workspace(workspace), source, community, settings)
    with running("run", home, settings, engine, force=force) as run:
        parsed = read_for_service(run, source, named=bool(community))
        posts = tokenise(run, parsed)
        whole = encode(run, posts)
        served = served_models(run, parsed.tables, whole)
        published = run(
            publishing.publish,
            parsed.tables,
            served,
            home=run.home,
            used=settings,
            run_url=engine.url,
            force="publish" in force,
        )
        _take_note(run, run.result(published))
        if not run.attempt.held_back:
            log.info(f"The model of {run.home.name} is in service.")
        results = usual_results(run, posts, whole) if evaluate else []
        if results and not run.attempt.held_back:
            keep_results(run.home, results)
        return conclude(run, parsed.data, results, run.notes())


def take_in_new_posts(
    engine: Direct, source: str, workspace: str | None, community: str | None, settings: Settings
) -> dict[str, Any]:
    """The graph of the flow `refresh`."""
    home = likeliest_home(open_workspace(workspace), source, community, settings)
    if community or not home.workspace.published():
        home.workspace.pick(community)  # with no model to refresh, it says so before reading
    with running("refresh", home, settings, engine) as run:
        parsed = read_for_service(run, source, named=bool(community))
        releases = read_releases(run.home)
        old = releases.current
        if not old or not is_readable(run.home, old):
            raise WhoknowsError(
                f"The model of {run.home.name} is missing or damaged, so it cannot be "
                "refreshed. Train one with `whoknows run SOURCE`."
            )
        if run.result(parsed.tables).digest == old.tables:
            return conclude(run, parsed.data, [], ["No new posts."])
        if reason := publishing.shrinkage(releases, parsed.data, settings):
            _take_note(run, Verdict(f"{reason} The model is left as it was.", shrunk=True))
            return conclude(run, parsed.data, [], [])
        stored = {
            role: home.workspace.artifacts.named(name) for role, name in old.artifacts.items()
        }
        history = run(text.catch_up, parsed.tables, stored["encoder"], stored["history"])
        served = {
            "history": history,
            "router": run(serving.observe, stored["router"], history, label="observe:router"),
            "catalogue": run(
                serving.catalogue,
                parsed.tables,
                history,
                stored["encoder"],
                earlier=stored.get("catalogue"),
            ),
        }
        run(
            publishing.publish_refresh,
            parsed.tables,
            served,
            label="publish",
            home=run.home,
            old=old,
        )
        return conclude(run, parsed.data, [], [])


def check_stages(names: Sequence[str]) -> None:
    for name in names:
        if name not in STAGES:
            raise WhoknowsError(f"There is no stage {name!r}. {did_you_mean(name, STAGES)}")


def conclude(
    run: Run, data: dict[str, Any], results: list[dict[str, Any]], notes: list[str]
) -> dict[str, Any]:
    """What a flow returns, and `--json` prints."""
    run.settle()
    for note in notes:
        log.warning(note)
    outcome = {
        "community": run.home.name,
        "stages": run.attempt.stages,
        "seconds": run.attempt.seconds,
        "data": data,
        "notes": notes,
        "held_back": run.attempt.held_back,
        "results": [{"community": run.home.name, **row} for row in results],
    }
    run.engine.show(run, outcome)
    return outcome


def _take_note(run: Run, verdict: Verdict) -> None:
    run.attempt.held_back, run.attempt.shrunk = verdict.held_back, verdict.shrunk
    if verdict.held_back:
        log.warning(f"Not published. {verdict.held_back}")
