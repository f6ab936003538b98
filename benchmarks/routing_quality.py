"""Replay on every real community of 500 questions or more: the tables of docs/results.md.

With `--validation`, each community first loses everything from its cut on. Choose settings there.
"""

import sys

import polars as pl

from benchmarks.harness import real, tokenised
from tests.communities import before, encode
from whoknows.community import Community
from whoknows.evaluation.replay import (
    BEYOND,
    FEW,
    FROZEN,
    WAITS,
    cut_of,
    replay_model,
    summarise,
)
from whoknows.settings import Settings
from whoknows.storage.tables import Tables

SITES = {
    "physics": "physics-2018.7z",
    "devops": "devops-2020.7z",
    "beer": "beer.stackexchange.com.7z",
    "cardano": "cardano-2021",
    "quantum": "quantumcomputing-2018",
    "slicer": "slicer-2026",
    "urho3d": "discourse-urho3d.tar.xz",
    "lean": "zulip-lean.tar.xz",
    "timob": "jira-timob.jsonl.xz",
    "r-sig-geo": "mbox-r-sig-geo.tar.xz",
}
BASELINES = "recent-in-tag", "recent", "most-answers", "ql", "iglms", "tuef"
SETTINGS = Settings()
DAY = "waiting 1 day"

# Each row of a table: its label, then the model, metric, variant and subset of its figures.
Line = tuple[str, str, str, str | None, str | None]
TABLES: dict[str, list[Line]] = {
    "New questions": [(f"`{m}`", m, "mrr", None, None) for m in ("router", *BASELINES)],
    "Questions that wait": [
        *((f"`router`, {wait}", "router", "mrr", wait, None) for wait in WAITS),
        *((f"`{model}`, {DAY}", model, "mrr", DAY, None) for model in BASELINES),
    ],
    "Beyond the regulars": [
        (f"`{model}`", model, "mrr", None, BEYOND) for model in ("router", *BASELINES)
    ],
    "Calibration": [
        (f"{who}, {wait or 'new'}", "router", metric, wait, subset)
        for who, metric, subset in (
            ("First person", "calibration", None),
            ("First ten", "calibration@10", None),
            ("First beyond the regulars", "calibration", BEYOND),
        )
        for wait in (None, *WAITS)
    ],
    "The router": [
        ("Share of questions scored", "router", "scored-share", None, None),
        ("A real answerer among the first five", "router", "hit@5", None, None),
        ("MRR for people with under 5 answers", "router", "mrr", None, FEW),
        ("MRR, frozen for 400 questions", "router", "mrr", FROZEN, None),
        ("The same for `recent`", "recent", "mrr", FROZEN, None),
    ],
}


def community_of(site: str) -> Community:
    """By its name here, or by its path among the real communities."""
    with tokenised(real(SITES.get(site, site)), SETTINGS) as (run, posts):
        return run.result(posts.tables).load(Tables).community()


def replayed(site: str, validation: bool) -> pl.DataFrame:
    community = community_of(site)
    if validation:
        community = before(community, cut_of(community.questions["created"], SETTINGS))
    cut = cut_of(community.questions["created"], SETTINGS)
    history, _ = encode(community, SETTINGS, cut)
    ranks = {name: replay_model(name, history, cut, SETTINGS) for name in ("router", *BASELINES)}
    return summarise(history, cut, ranks, SETTINGS)


def cell(figures: pl.DataFrame, line: Line) -> str:
    """The router's figures come with their intervals."""
    row = figures.rows_by_key(["model", "metric", "variant", "subset"], named=True)[line[1:]][0]
    if row["value"] is None:
        return ""
    digits = 2 if row["metric"].startswith("calibration") else 3
    value, low, high = (f"{row[name]:.{digits}f}" for name in ("value", "low", "high"))
    return f"{value} ({low}–{high})" if row["model"] == "router" else value


def main(sites: list[str], validation: bool) -> None:
    figures = {site: replayed(site, validation) for site in sites}
    for title, lines in TABLES.items():
        print(f"\n| {title} | {' | '.join(sites)} |\n|---|{'---|' * len(sites)}")
        for line in lines:
            print(f"| {line[0]} | {' | '.join(cell(figures[site], line) for site in sites)} |")
    print("\nThe router's leads that are below zero:")
    for site, table in figures.items():
        behind = table.filter(pl.col("variant").str.contains("lead over"), pl.col("value") < 0)
        for lead in behind.to_dicts():
            span = "{value:.3f} ({low:.3f} to {high:.3f}), {cases} questions".format(**lead)
            print(f"- {site}, {lead['variant']}: {span}{', clearly' * (lead['high'] < 0)}")


if __name__ == "__main__":
    named = [argument for argument in sys.argv[1:] if argument != "--validation"]
    main(named or list(SITES), "--validation" in sys.argv)
