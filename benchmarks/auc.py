"""`worker-auc` over five seeds, with its control, the cost of a thin graph, and richer skills.

Every seed draws its own topics and its own split.
"""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import polars as pl

from benchmarks.harness import Row, table
from benchmarks.routing_quality import community_of
from tests.communities import encode
from whoknows.community import Community
from whoknows.evaluation.worker_auc import evaluate, first_graph, train
from whoknows.history import History
from whoknows.measures.intervals import lead_over
from whoknows.measures.splits import split_thirds
from whoknows.models.iglms.defaults import PAPER_GRAPH, PAPER_IGLMS
from whoknows.models.iglms.expertise import Glms, Iglms
from whoknows.settings import Settings
from whoknows.text.embeddings import embed

SEEDS = range(5)
BASELINES = "lda", "lr", "reglms"
TARGETS = {"physics": 0.69, "devops": 0.72}
RICH = {"skills": {"parts": ["topics", "tfidf", "embeddings"]}}
RICH_TARGETS = {"physics": 0.70, "devops": 0.73}


def auc_of(history: History, settings: Settings, model: type[Glms | Iglms] = Glms) -> float:
    """The test AUC of one model that is fitted with no search."""
    split = split_thirds(history, settings)
    fitted = model.fit(split.training(history), settings)
    return evaluate(history, split, {"model": fitted}, settings)["value"][0]


def protocol(history: History, settings: Settings) -> tuple[pl.DataFrame, Settings]:
    split = split_thirds(history, settings)
    trained = train(history, split, first_graph(history, split, settings), settings)
    return evaluate(history, split, trained.models, settings), trained.settled(settings)


def headline(results: pl.DataFrame, model: str) -> float:
    return results.filter(pl.col("variant").is_null(), model=model)["value"].mean()


def as_printed(history: History, seed: int) -> tuple[History, Settings]:
    questions = replace(history.questions, skills=history.questions.skills.of_topics(roots=False))
    settings = Settings(seed=seed, graph=PAPER_GRAPH, iglms=PAPER_IGLMS)
    return replace(history, questions=questions), settings


def shuffled(history: History, seed: int) -> History:
    """Each question with the text of another."""
    order = np.random.default_rng([seed, 1]).permutation(len(history.questions))
    questions = replace(history.questions[order], table=history.questions.table)
    return replace(history, questions=questions)


def default_rows(site: str, community: Community) -> Iterator[Row]:
    runs, controls, published, printed, thinned = [], [], [], [], {0.1: [], 0.02: []}
    for seed in SEEDS:
        history = encode(community, Settings(seed=seed))[0]
        results, settled = protocol(history, Settings(seed=seed))
        runs.append(results)
        controls.append(auc_of(shuffled(history, seed), settled, Iglms))
        published.append(auc_of(history, Settings(seed=seed), Iglms))
        printed.append(protocol(*as_printed(history, seed))[0])
        edges = first_graph(history, split_thirds(history, settled), settled).edges.nnz
        for share, costs in thinned.items() if site == "physics" else ():
            graph = settled.graph.model_copy(update={"max_edges": int(edges * share)})
            thin = settled.model_copy(update={"graph": graph})
            costs.append(auc_of(history, thin) - headline(results, "glms"))
    results = pl.concat(runs)
    aucs = {name: headline(results, name) for name in ("iglms", "glms", *BASELINES)}
    listed = ", ".join(f"{name} {auc:.3f}" for name, auc in aucs.items())
    yield Row(f"AUC on {site}", listed, f"iglms {TARGETS[site]}", aucs["iglms"] >= TARGETS[site])
    yield Row(f"AUC on {site}, fitted as it is published", f"{np.mean(published):.3f}")
    listed = ", ".join(f"{name} {headline(pl.concat(printed), name):.3f}" for name in aucs)
    yield Row(f"AUC on {site}, as the paper prints it", listed)
    rival = max(BASELINES, key=aucs.__getitem__)
    lead = aucs["iglms"] - aucs[rival]
    low = results.filter(variant=lead_over(rival))["low"].min()
    measured = f"{lead:+.3f} over {rival}; the lowest end of a seed's interval is {low:+.3f}"
    met = lead >= 0.02 and (low > 0 or site != "physics")
    yield Row(f"IGLMS's lead on {site}", measured, "+0.02", met)
    control = np.mean(controls)
    yield Row(f"AUC on {site}, texts shuffled", f"{control:.3f}", "0.5", abs(control - 0.5) < 0.02)
    for share, costs in thinned.items():
        if costs:
            yield Row(f"AUC on {site} with {share:.0%} of the edges", f"{np.mean(costs):+.3f}")


def rich_row(site: str, community: Community) -> Row:
    what, target = f"AUC on {site} with richer skills", RICH_TARGETS[site]
    if not find_spec("onnxruntime"):
        return Row(what, "skipped: the extra `embeddings` is absent", f"{target:.2f}")
    embeddings = embed(community.questions, Settings().skills.embedding_model).vectors
    each = [Settings(seed=seed, **RICH) for seed in SEEDS]
    aucs = [auc_of(encode(community, one, embeddings=embeddings)[0], one, Iglms) for one in each]
    measured = f"{np.mean(aucs):.3f} (seeds from {min(aucs):.3f} to {max(aucs):.3f})"
    return Row(what, measured, f"{target:.2f}", np.mean(aucs) >= target)


def measure() -> list[Row]:
    rows = []
    for site in RICH_TARGETS:
        community = community_of(site)
        rows += [*default_rows(site, community), rich_row(site, community)]
    return rows


if __name__ == "__main__":
    print(table(measure()))
