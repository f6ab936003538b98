"""A release's results, arranged to be told in plain words."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from whoknows.digest.notices import all_notices
from whoknows.measures.intervals import lead_over
from whoknows.report.headlines import FEW_CASES, Table, headlines
from whoknows.serving.advisor import ROUTER
from whoknows.storage.releases import Release, read_releases
from whoknows.web.directory import Directory

TREND = 8  # releases
MEANINGS = {
    "router": "whoknows: who knows it, and is around",
    "recent-in-tag": "Whoever answered most under the same tags lately",
    "recent": "Whoever answered most lately",
    "most-answers": "Whoever has answered most of all",
    "ql": "Whoever has used the question’s words most",
    "iglms": "whoknows: learns from each person and those like them",
    "glms": "Our simpler forerunner, which is not counted as a baseline",
    "reglms": "A linear regression for each person",
    "lr": "A logistic regression for each person",
    "lda": "Whoever has answered on the same topics",
}
# By metric: the protocol, our model in it, and the figure's axis.
_CONTESTS = {
    "mrr": ("replay", ROUTER, "Mean reciprocal rank (higher is better)"),
    "auc": ("worker-auc", "iglms", "AUC (higher is better)"),
}


@dataclass(frozen=True)
class Contest:
    """Our model against the others, on one protocol."""

    ours: dict[str, Any]
    rival: str | None  # the best baseline
    verdict: Literal["ahead", "behind", "level"] | None  # by the paired 95% interval
    rough: bool  # too few cases to rely on
    rows: list[dict[str, Any]]
    remarks: list[str]
    image: str


@dataclass(frozen=True)
class Quality:
    contests: dict[str, Contest]
    unmeasured: list[str]  # why a protocol gave no figure
    age: timedelta
    run_url: str | None
    fallback: str | None  # why the router follows a simple rule, if it does
    setbacks: list[str]  # what went wrong in the latest runs
    trend: list[Release]


def quality_of(directory: Directory) -> Quality:
    release, home = directory.advisor.release, directory.advisor.home
    contests = {
        table["metric"]: contest
        for table in headlines(release.results)
        if (contest := _contest(directory, table))
    }
    notes = (
        row["note"]
        for row in release.results
        if row["metric"] in _CONTESTS and row["metric"] not in contests and row["note"]
    )
    is_web_link = (release.run_url or "").startswith(("http://", "https://"))
    return Quality(
        contests=contests,
        unmeasured=list(dict.fromkeys(notes)),
        age=timedelta(days=release.data_age_days()),
        run_url=release.run_url if is_web_link else None,
        fallback=directory.advisor.model(ROUTER).note,
        setbacks=[f"{notice.at[:10]}: {notice.text}" for notice in all_notices(home)],
        trend=read_releases(home).line[::-1][:TREND],
    )


def _contest(directory: Directory, table: Table) -> Contest | None:
    release, metric = directory.advisor.release, table["metric"]
    protocol, model, measure = _CONTESTS[metric]
    ours = release.figure(protocol, model, metric)
    if ours is None:
        return None
    rivals = (row["model"] for row in table["rows"] if row["model"] not in (model, "glms"))
    rival = next(rivals, None)
    return Contest(
        ours=ours,
        rival=rival,
        verdict=_verdict(release, ours, rival) if rival else None,
        rough=ours["cases"] < FEW_CASES,
        rows=[row | {"meaning": MEANINGS.get(row["model"], "")} for row in table["rows"]],
        remarks=table["remarks"],
        image=directory.charts.intervals(table, measure),
    )


def _verdict(
    release: Release, ours: dict[str, Any], rival: str
) -> Literal["ahead", "behind", "level"] | None:
    wanted = {key: ours[key] for key in ("protocol", "model", "metric", "subset")}
    wanted["variant"] = lead_over(rival)
    for row in release.results:
        if wanted.items() <= row.items() and row["value"] is not None:
            return "ahead" if row["low"] > 0 else "behind" if row["high"] < 0 else "level"
    return None
