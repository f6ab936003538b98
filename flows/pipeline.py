"""The pipeline: from a source to a trained, evaluated and published model."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

from prefect import flow
from prefect.runtime import flow_run

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.flows import watch
from whoknows.flows.reading import Encoded, encode, read_posts
from whoknows.flows.run import Run, now, working_in
from whoknows.models.registry import settings_read_by
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact, digest_of
from whoknows.storage.releases import Release
from whoknows.storage.workspace import Workspace
from whoknows.tasks import expertise, report, routing
from whoknows.tasks.publishing import publish
from whoknows.tasks.sources import Origin

StageName = Literal[
    "download", "parse", "tokenise", "embed", "tfidf", "index", "lda", "skills", "encode",
    "split", "graph", "train", "evaluate", "refit", "router", "ql", "catalogue",
    "cut", "tfidf:replay", "index:replay", "lda:replay", "skills:replay", "encode:replay",
    "replay:router", "replay:ql", "replay:most-answers", "replay:recent", "replay:recent-in-tag",
    "replay", "results", "publish",
]  # fmt: skip
STAGES: tuple[str, ...] = get_args(StageName)
REPLAYED = [name.removeprefix("replay:") for name in STAGES if name.startswith("replay:")]


@flow(
    name="whoknows-pipeline",
    flow_run_name=watch.run_name("train"),
    on_failure=[watch.notify],
    on_crashed=[watch.notify],
)
def pipeline(
    source: str,
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
    force: list[StageName] = [],  # noqa: B006
) -> dict[str, Any]:
    """Trains, evaluates and publishes a community's model. Stages that are cached do no work.

    Args:
        source: A site name, a URL, an archive, a folder or a file.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, if not the one taken from the source.
        settings: All settings of whoknows.
        force: Stages to rerun. Later ones rerun if the output changed. Forcing `publish` puts
            a model into service that would be held back.
    """
    origin = Origin.of(source, Workspace.at(workspace), community, settings)
    origin = replace(origin, afresh="download" in force)
    with working_in(origin.home.workspace, settings) as cluster:
        bar = watch.progress_bar(len(STAGES))
        run = Run(origin.home, settings, cluster, tuple(force), on_stage=bar)
        with run.recorded("run", origin):
            release = _train(run, origin)
            work = partial(publish, run.home, release, settings.operations, "publish" in force)
            run.held_back = run.step("publish", work)
            return watch.conclude(run, release.data, release.results, run.notes())


def check_stages(names: list[str]) -> None:
    for name in names:
        if name not in STAGES:
            raise WhoknowsError(f"There is no stage {name!r}. {did_you_mean(name, STAGES)}")


def worker_auc(run: Run, whole: Encoded) -> tuple[Artifact, Artifact, Artifact]:
    """The split, the five trained models and their results."""
    thirds = run(expertise.split, whole.indexed)
    edges = run(expertise.graph, whole.indexed, thirds)
    trained = run(expertise.train, whole.history, thirds, edges)
    return thirds, trained, run(expertise.evaluate, whole.history, thirds, trained)


def replay_model(run: Run, past: Encoded, model: str) -> Artifact:
    arguments = routing.replay_model, model, past.history, past.cut
    return run(*arguments, label=f"replay:{model}", reads=settings_read_by(model))


def _train(run: Run, origin: Origin) -> Release:
    posts = read_posts(run, origin)
    whole = encode(run, posts)
    served = {"encoder": whole.encoder, "history": whole.history}

    def expertise_branch() -> Artifact:
        _, trained, results = worker_auc(run, whole)
        served["iglms"] = run(expertise.refit, whole.history, trained)
        return results

    def serving_branch() -> None:
        for model, history in (("router", whole.history), ("ql", whole.indexed)):
            reads = settings_read_by(model)
            served[model] = run(routing.fit, model, history, label=model, reads=reads)
        served["catalogue"] = run(routing.catalogue, posts.tables, whole.history, whole.encoder)

    def replay_branch() -> Artifact:
        past = encode(run, posts, for_replay=True)
        ranks = run.together(partial(replay_model, run, past, model) for model in REPLAYED)
        return run(routing.replay, past.history, past.cut, dict(zip(REPLAYED, ranks, strict=True)))

    tables = run.together([expertise_branch, serving_branch, replay_branch])
    artifacts = {role: artifact.name for role, artifact in sorted(served.items())}
    return Release(
        id=digest_of(artifacts)[:8],
        trained=now(),
        refreshed=None,
        artifacts=artifacts,
        tables=posts.tables.digest,
        data=posts.tables.load(),
        results=run(report.results, [table for table in tables if table]).load(),
        settings=run.settings.model_dump(mode="json"),
        run_url=flow_run.ui_url,
    )
