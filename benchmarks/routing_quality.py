"""Replay on every real community of 500 questions or more, and the router's calibration."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.harness import Row, real, table, tokenised
from tests.communities import encode
from whoknows.community import Community
from whoknows.evaluation.replay import FROZEN, cut_of, replay_fitted, replay_model, summarise
from whoknows.history import History, Questions
from whoknows.measures.intervals import lead_over
from whoknows.models.router.model import Router
from whoknows.settings import Settings
from whoknows.storage.tables import Tables

UNTAGGED = "physics without tags"
SITES = {
    "physics": "physics-2018.7z",
    UNTAGGED: "physics-2018.7z",
    "devops": "devops-2020.7z",
    "beer": "beer.stackexchange.com.7z",
    "cardano": "cardano-2021",
    "quantum": "quantumcomputing-2018",
    "urho3d": "discourse-urho3d.tar.xz",
}
BASELINES = "most-answers", "recent", "recent-in-tag", "ql", "tuef"
MRR_TARGETS = {"physics": 0.31, "devops": 0.35}
FROZEN_TARGETS = dict.fromkeys(("physics", UNTAGGED, "devops"), 1.2)
SETTINGS = Settings()


def community_of(site: str) -> Community:
    with tokenised(real(SITES[site]), SETTINGS) as (run, posts):
        community = run.result(posts.tables).load(Tables).community()
    return without(community, "tags") if site == UNTAGGED else community


def without(community: Community, *columns: str) -> Community:
    questions = community.questions
    blanks = (pl.lit(None, questions.schema[name]).alias(name) for name in columns)
    return replace(community, questions=questions.with_columns(blanks))


def against(what: str, measured: str, value: float, target: float | None) -> Row:
    return (
        Row(what, measured, f"at least {target}", value >= target)
        if target
        else Row(what, measured)
    )


def rankings(site: str, figures: pl.DataFrame, baselines: list[str]) -> Iterator[Row]:
    def mrr(model: str, variant: str | None = None) -> dict[str, float]:
        rows = figures.filter(pl.col("variant").eq_missing(variant), pl.col("subset").is_null())
        return rows.filter(model=model, metric="mrr").row(0, named=True)

    def interval(row: dict[str, float]) -> str:
        return "{value:.3f} ({low:.3f} to {high:.3f})".format(**row)

    ours = mrr("router")["value"]
    yield against(f"Replay MRR, {site}", interval(mrr("router")), ours, MRR_TARGETS.get(site))
    for name in baselines:
        theirs, lead = mrr(name)["value"], mrr("router", lead_over(name))
        measured = f"{ours / theirs:.2f}× its {theirs:.3f}; lead {interval(lead)}"
        yield Row(f"Against `{name}`, {site}", measured, "not behind", lead["high"] >= 0)
    ours, theirs = (mrr(name, FROZEN)["value"] for name in ("router", "recent"))
    measured = f"{ours / theirs:.2f}× ({ours:.3f} and {theirs:.3f})"
    what = f"Frozen MRR against `recent`, {site}"
    yield against(what, measured, ours / theirs, FROZEN_TARGETS.get(site))


def calibration(what: str, router: Router, history: History, questions: Questions) -> Row:
    """The chances given to the first five people for the last questions, and how many answered."""
    people, chances = router.top(questions, 5)
    rows = np.arange(len(history.questions))[-len(questions) :]
    answered = history.answered()[np.repeat(rows, 5), people.ravel()].reshape(people.shape)
    first = f"first {chances[:, 0].mean():.1%} and {answered[:, 0].mean():.1%}"
    rest = f"next four {chances[:, 1:].mean():.1%} and {answered[:, 1:].mean():.1%}"
    return Row(f"Chance given and share who answered, {what}", f"{first}; {rest}")


def measure_site(site: str) -> Iterator[Row]:
    community = community_of(site)
    cut = cut_of(community.questions["created"], SETTINGS)
    history, encoder = encode(community, SETTINGS, cut)
    past = history.before(cut)
    router = Router.fit(past, SETTINGS).observe(history)
    baselines = ["recent"] if site == UNTAGGED else list(BASELINES)
    ranks = {name: replay_model(name, history, cut, SETTINGS) for name in baselines}
    ranks["router"] = replay_fitted(router, history, cut, SETTINGS)
    yield from rankings(site, summarise(history, cut, ranks, SETTINGS), baselines)

    later = slice(len(past.questions), None)
    asked = community.questions["created"][later]
    yield calibration(site, router, history, history.questions[later].known_at(asked))
    titles = without(community, "asker_id", "created", "body", "tags").questions[later]
    yield calibration(f"titles of {site}", router, history, encoder.encode(titles).known_at(asked))


def measure(sites: list[str] | None = None) -> list[Row]:
    return [row for site in sites or SITES for row in measure_site(site)]


if __name__ == "__main__":
    print(table(measure(sys.argv[1:])))
