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
from whoknows.work import one_blas_thread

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
FEWEST_CASES = 20  # with fewer, a figure is mostly noise, and a bootstrap cannot tell how much

# Each column of a table: its heading, then the model, metric, variant and subset of its figures.
# `BEST` stands for whichever baseline does best at that figure.
BEST = "best baseline"
Column = tuple[str, str, str, str | None, str | None]
TABLES: dict[str, list[Column]] = {
    "New questions": [(f"`{m}`", m, "mrr", None, None) for m in ("router", *BASELINES)],
    "Waiting": [
        column
        for wait in WAITS
        for column in (
            (f"After {wait.removeprefix('waiting ')}", "router", "mrr", wait, None),
            ("Best baseline", BEST, "mrr", wait, None),
        )
    ],
    "Harder cases": [
        ("Beyond the regulars", "router", "mrr", None, BEYOND),
        ("Best baseline", BEST, "mrr", None, BEYOND),
        ("Frozen", "router", "mrr", FROZEN, None),
        ("Best baseline", BEST, "mrr", FROZEN, None),
        ("Under 5 answers", "router", "mrr", None, FEW),
    ],
    "Calibration": [
        ("New", "router", "calibration", None, None),
        *((f"After {w.removeprefix('waiting ')}", "router", "calibration", w, None) for w in WAITS),
        ("New, beyond the regulars", "router", "calibration", None, BEYOND),
    ],
    "Coverage": [
        ("Questions scored", "router", "scored-share", None, None),
        ("An answerer in the first five", "router", "hit@5", None, None),
        ("First places of the top ten", "router", "top-ten-share", None, None),
        ("Answers by the busiest ten", "router", "top-ten-share", "real", None),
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
    with one_blas_thread():  # as in a stage, so that the figures are those of `run`
        history, _ = encode(community, SETTINGS, cut)
        ranks = {one: replay_model(one, history, cut, SETTINGS) for one in ("router", *BASELINES)}
    return summarise(history, cut, ranks, SETTINGS)


def cell(figures: pl.DataFrame, column: Column) -> str:
    """The router's MRR and calibration come with their intervals."""
    _, model, metric, variant, subset = column
    rows = figures.filter(
        pl.col("model").is_in(BASELINES if model == BEST else [model]),
        pl.col("variant").eq_missing(variant),
        pl.col("subset").eq_missing(subset),
        pl.col("cases") >= FEWEST_CASES,
        metric=metric,
    ).drop_nulls("value")
    if rows.is_empty():
        return ""
    row = rows.sort("value").row(-1, named=True)
    if metric not in ("mrr", "calibration"):
        return f"{row['value']:.0%}"
    digits = 3 if metric == "mrr" else 2
    value, low, high = (f"{row[name]:.{digits}f}" for name in ("value", "low", "high"))
    if metric == "mrr":
        value, low, high = (text.lstrip("0") for text in (value, low, high))
    if model == "router":
        return f"{value} ({low}–{high})"
    return f"{value} `{row['model']}`" if model == BEST else value


def main(sites: list[str], validation: bool) -> None:
    figures = {site: replayed(site, validation) for site in sites}
    for title, columns in TABLES.items():
        headings = " | ".join(column[0] for column in columns)
        print(f"\n| {title} | {headings} |\n|---|{'---|' * len(columns)}")
        for site in sites:
            print(f"| {site} | {' | '.join(cell(figures[site], column) for column in columns)} |")
    print("\nThe router's leads that are clearly below zero:")
    for site, table in figures.items():
        behind = table.filter(pl.col("variant").str.contains("lead over"), pl.col("high") < 0)
        for lead in behind.to_dicts():
            span = "{value:.3f} ({low:.3f} to {high:.3f}), {cases} questions".format(**lead)
            print(f"- {site}, {lead['variant']}: {span}")


if __name__ == "__main__":
    named = [argument for argument in sys.argv[1:] if argument != "--validation"]
    main(named or list(SITES), "--validation" in sys.argv)
