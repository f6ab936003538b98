"""The stages that measure models. Nothing that is published waits for them."""

from collections.abc import Sequence
from typing import Any

from whoknows.flows.reading import Encoded, Indexed, Tokenised, encode, index
from whoknows.flows.run import Run, Submitted
from whoknows.models.registry import reads_skills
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
    run: Run, posts: Tokenised, models: Sequence[str]
) -> tuple[Indexed, dict[str, Submitted], Submitted]:
    """The history as they saw it, each model's ranks, and the results of them all."""
    past = (encode if any(map(reads_skills, models)) else index)(run, posts, for_replay=True)
    ranks = {}
    for name in models:
        history = past.history if isinstance(past, Encoded) and reads_skills(name) else past.indexed
        ranks[name] = run(
            replay.replay_model, name, history, past.cut, label=f"replay:{name}", model=name
        )
    summed_up = run(replay.replay, past.indexed, past.cut, list(ranks), list(ranks.values()))
    return past, ranks, summed_up


def gather(run: Run, tables: list[Submitted]) -> list[dict[str, Any]]:
    return run.result(run(report.results, tables)).load(list)


def usual_results(run: Run, posts: Tokenised, whole: Encoded) -> list[dict[str, Any]]:
    """Both protocols, on the models that `run` compares."""
    *_, compared = worker_auc(run, whole)
    *_, replayed = replay_models(run, posts, REPLAYED)
    return gather(run, [compared, replayed])
