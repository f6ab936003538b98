"""The stages that measure models. Nothing that is published waits for them."""

from collections.abc import Sequence
from typing import Any

from whoknows.flows.reading import Encoded, Tokenised, encode
from whoknows.flows.run import Run, Submitted
from whoknows.tasks import replay, report

REPLAYED = "router", "ql", "most-answers", "recent", "recent-in-tag"


def worker_auc(run: Run, whole: Encoded) -> tuple[Submitted, Submitted, Submitted]:
    """The split, the five trained models and their results."""
    from whoknows.tasks import expertise  # a refresh needs none of its libraries

    thirds = run(expertise.split, whole.indexed)
    edges = run(expertise.graph, whole.indexed, thirds)
    trained = run(expertise.train, whole.history, thirds, edges)
    return thirds, trained, run(expertise.evaluate, whole.history, thirds, trained)


def replay_models(
    run: Run, past: Encoded, models: Sequence[str]
) -> tuple[dict[str, Submitted], Submitted]:
    """Each model's ranks, and the results of them all."""
    ranks = {
        name: run(
            replay.replay_model, name, past.history, past.cut, label=f"replay:{name}", model=name
        )
        for name in models
    }
    return ranks, run(replay.replay, past.history, past.cut, list(ranks), list(ranks.values()))


def gather(run: Run, tables: list[Submitted]) -> list[dict[str, Any]]:
    return run.result(run(report.results, tables)).load(list)


def usual_results(run: Run, posts: Tokenised, whole: Encoded) -> list[dict[str, Any]]:
    """Both protocols, on the models that `run` compares."""
    *_, compared = worker_auc(run, whole)
    _, replayed = replay_models(run, encode(run, posts, for_replay=True), REPLAYED)
    return gather(run, [compared, replayed])
