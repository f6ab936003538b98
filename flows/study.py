"""The study: both papers' tables and figures, and every model's replay, as one report."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow

from whoknows.errors import WhoknowsError
from whoknows.evaluation.held_out_sets import MIN_ANSWERS
from whoknows.evaluation.xie import STUDY
from whoknows.flows import watch
from whoknows.flows.pipeline import replay_model, worker_auc
from whoknows.flows.reading import encode, read_posts
from whoknows.flows.run import Run, in_prefect, working_in
from whoknows.models.registry import MODELS, settings_read_by
from whoknows.report.findings import SHOWN_SETTINGS
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.storage.files import checksum, write_atomically
from whoknows.storage.workspace import Workspace
from whoknows.tasks import report, routing
from whoknows.tasks import study as experiments
from whoknows.tasks.sources import Origin


@flow(name="whoknows-study", flow_run_name=watch.run_name("study"), on_failure=[watch.notify])
def study(
    sources: list[str],
    workspace: str | None = None,
    community: str | None = None,
    output: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
) -> dict[str, Any]:
    """Redraws every table and figure of both papers. It publishes no model.

    Args:
        sources: Site names, URLs, archives, folders or files.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, when there is one source.
        output: The folder for report.html and its CSV files.
        settings: All settings of whoknows.
    """
    place = Workspace.at(workspace)
    origins = [Origin.of(source, place, community, settings) for source in sources]
    names = [origin.home.name for origin in origins]
    if len(set(names)) < len(names):
        raise WhoknowsError(
            f"Two sources would share a name among {', '.join(names)}. Rename one, and give "
            "--community only with a single source."
        )
    folder = Path(output).expanduser().absolute() if output else place.root / "study"
    with working_in(place, settings) as cluster:
        runs = [
            Run(origin.home, settings, cluster, prefix=f"{name}/" if len(names) > 1 else "")
            for origin, name in zip(origins, names, strict=True)
        ]
        whole = Run(origins[0].home, settings, cluster)
        found = whole.together(partial(_study, *pair) for pair in zip(runs, origins, strict=True))
        written = whole(report.report, found, reads=SHOWN_SETTINGS).load()
        for name, content in written.files.items():
            write_atomically(folder / name, content)
        if in_prefect():
            for run in runs:
                watch.show_results(
                    run, [r for r in written.results if r["community"] == run.home.name]
                )
            watch.show(
                "study", "claims", written.verdicts, "The papers' claims, and what was found"
            )
    everyone = [*runs, whole]
    return {
        "communities": names,
        "report": str(folder / "report.html"),
        "stages": {r.prefix + name: state for r in everyone for name, state in r.stages.items()},
        "seconds": {r.prefix + name: time for r in everyone for name, time in r.seconds.items()},
        "results": written.results,
    }


def _study(run: Run, origin: Origin) -> Artifact:
    with run.recorded("study", origin):
        posts = read_posts(run, origin)
        whole, past = encode(run, posts), encode(run, posts, for_replay=True)
        thirds, trained, compared = worker_auc(run, whole)
        reads = settings_read_by("router")
        jobs = {"signals": partial(run, experiments.signals, past.history, past.cut, reads=reads)}
        jobs |= {model: partial(replay_model, run, past, model) for model in MODELS}
        xie, liu = partial(run, experiments.xie), partial(run, experiments.liu, whole.indexed)
        for name in STUDY:
            jobs[name] = partial(xie, name, whole.history, thirds, trained, label=f"xie:{name}")
        for least in MIN_ANSWERS:
            jobs[f"D{least}"] = partial(liu, least, label=f"liu:D{least}")
        done = dict(zip(jobs, run.in_processes(jobs.values()), strict=True))

        ranks = {model: done.pop(model) for model in MODELS}
        sets = [done.pop(f"D{least}") for least in MIN_ANSWERS]
        replayed = run(routing.replay, past.history, past.cut, ranks)
        frames = done | {"replay": replayed, "worker_auc": compared}
        catalogue = run(routing.catalogue, posts.tables, whole.history, whole.encoder)
        preferences = run.home.preferences_file
        wishes = checksum(preferences) if preferences.exists() else None
        parts = posts.tables, trained, catalogue, frames, sets, run.notes(), wishes
        return run(report.findings, run.home.name, *parts, preferences=preferences)
