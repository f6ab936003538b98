"""The flow that compares models. It publishes none."""

from pathlib import Path
from typing import Any

from whoknows.evaluation.replay import Ranks
from whoknows.flows.engine import engine_for, whoknows_flow
from whoknows.flows.experiments import REPLAYED, gather, replay_models, worker_auc
from whoknows.flows.reading import Indexed, Parsed, encode, parse, tokenise
from whoknows.flows.run import Run, Submitted, running
from whoknows.flows.training import conclude
from whoknows.flows.upgrade import open_workspace
from whoknows.history import History
from whoknows.models.registry import model_class
from whoknows.report.ranks import ranks_file, write_ranks
from whoknows.serving.opt_outs import OptOuts
from whoknows.settings import Settings
from whoknows.storage.latest_read import home_continued
from whoknows.storage.origin import likeliest_home
from whoknows.storage.releases import keep_results
from whoknows.storage.tables import Tables
from whoknows.tasks.replay import LeftOut


@whoknows_flow("evaluate")
def evaluate(
    source: str,
    workspace: str | None = None,
    community: str | None = None,
    settings: Settings = Settings(),  # noqa: B008  (frozen; Prefect shows it as the form's defaults)
    models: list[str] = [],  # noqa: B006
    ranks: str | None = None,
    keep: bool = False,
) -> dict[str, Any]:
    """Measures models on a community's history.

    Args:
        source: A site name, a URL, an archive, a folder or a file.
        workspace: The folder that holds artifacts and state.
        community: A name for the community, if not the one taken from the source.
        settings: All settings of whoknows.
        models: Those to replay, by name or as package.module:Class. With none, both protocols
            run on the usual models.
        ranks: A Parquet or CSV file for each question's rank and top people.
        keep: Show the results on the Quality page and in `status`.
    """
    for name in models:
        model_class(name, or_foreign=True)
    file = ranks_file(ranks) if ranks else None
    home = likeliest_home(open_workspace(workspace), source, community, settings)
    kind = "evaluation" if keep else "experiment"
    with engine_for(settings) as engine, running(kind, home, settings, engine) as run:
        parsed = parse(run, source)
        if keep:
            home_continued(run.result(parsed.tables).load(Tables), home, or_another=False)
        posts = tokenise(run, parsed)
        compared = [] if models else [worker_auc(run, encode(run, posts))[-1]]
        past, ranked, replayed = replay_models(run, posts, list(dict.fromkeys(models or REPLAYED)))
        results = gather(run, [*compared, replayed])
        if file:
            _export(run, file, parsed, past, ranked)
        if keep:
            keep_results(home, results)
        return conclude(run, parsed.data, results, run.notes())


def _export(
    run: Run, file: Path, parsed: Parsed, past: Indexed, ranked: dict[str, Submitted]
) -> None:
    history = run.result(past.indexed).load(History)
    named = run.result(parsed.tables).load(Tables).table("people")
    people = history.people.to_frame().join(named, on="id", how="left", maintain_order="left")
    opted_out = OptOuts(run.home, people).mask()
    loaded = {name: run.result(one).load(Ranks | LeftOut) for name, one in ranked.items()}
    ranks = {name: one for name, one in loaded.items() if isinstance(one, Ranks)}
    write_ranks(file, ranks, history, opted_out)
