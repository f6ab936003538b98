"""The flow of the study: both papers' tables and figures, and every model's replay, as a report."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.evaluation.held_out_sets import MIN_ANSWERS
from whoknows.evaluation.xie import STUDY
from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.experiments import replay_models, worker_auc
from whoknows.flows.reading import encode, parse, tokenise
from whoknows.flows.run import Run, Submitted, running
from whoknows.flows.upgrade import open_workspace
from whoknows.models.registry import MODELS
from whoknows.report.document import Report
from whoknows.serving.opt_outs import opt_outs_checksum
from whoknows.settings import Settings
from whoknows.storage.files import write_atomically
from whoknows.storage.origin import find_source, likeliest_home
from whoknows.tasks import serving
from whoknows.tasks import study as tasks


@whoknows_flow("study")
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
    place = open_workspace(workspace)
    for source in sources:
        find_source(source, settings)  # a slip in the last should not wait for the first's study
    homes = [likeliest_home(place, source, community, settings) for source in sources]
    names = [home.name for home in homes]
    if len(set(names)) < len(names):
        raise WhoknowsError(
            f"Two sources would share a name among {', '.join(names)}. Rename one, and give "
            "--community only with a single source."
        )
    folder = Path(output).expanduser().absolute() if output else place.root / "study"
    with engine_for(settings, settings.operations.processes) as engine, ExitStack() as stack:
        runs = [
            stack.enter_context(
                running("study", home, settings, engine, prefix=f"{home.name}/" * (len(homes) > 1))
            )
            for home in homes
        ]
        experiments = [_experiments(run, source) for run, source in zip(runs, sources, strict=True)]
        found = [_findings(run, made) for run, made in zip(runs, experiments, strict=True)]
        whole = Run(homes[0], settings, engine)
        written = whole.result(whole(tasks.report, found)).load(Report)
        for name, content in written.files.items():
            write_atomically(folder / name, content)
        for run in runs:
            results = [row for row in written.results if row["community"] == run.home.name]
            engine.show(run, {"results": results})
        engine.show(
            whole,
            {"tables": {"claims": (written.verdicts, "The papers' claims, and what was found")}},
        )
    everyone = [(run.prefix, run.attempt) for run in (*runs, whole)]
    return {
        "communities": names,
        "report": str(folder / "report.html"),
        "stages": {prefix + k: v for prefix, one in everyone for k, v in one.stages.items()},
        "seconds": {prefix + k: v for prefix, one in everyone for k, v in one.seconds.items()},
        "results": written.results,
    }


def _experiments(run: Run, source: str) -> tuple[Any, ...]:
    """Submits them all, and returns what the stage `findings` takes of them."""
    posts = tokenise(run, parse(run, source))
    whole = encode(run, posts)
    thirds, trained, compared = worker_auc(run, whole)
    past, _, replayed = replay_models(run, posts, list(MODELS))
    frames = {"signals": run(tasks.signals, past.indexed, past.cut, model="router")}
    for name in STUDY:
        frames[name] = run(tasks.xie, name, whole.history, thirds, trained, label=f"xie:{name}")
    sets = [run(tasks.liu, whole.indexed, least, label=f"liu:D{least}") for least in MIN_ANSWERS]
    frames |= {"replay": replayed, "worker_auc": compared}
    shown = run(serving.catalogue, posts.tables, whole.indexed, whole.encoder)
    return posts.tables, trained, shown, frames, sets


def _findings(run: Run, experiments: tuple[Any, ...]) -> Submitted:
    opt_outs = opt_outs_checksum(run.home)
    found = run(tasks.findings, run.home.name, *experiments, run.notes(), opt_outs, home=run.home)
    run.settle()
    return found
