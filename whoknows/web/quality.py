"""The Quality page: notices, the overview, and the figures behind it."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from whoknows.digest.notices import all_notices
from whoknows.overview import IMPACT, WAITS, overview
from whoknows.report.glossary import MEANINGS
from whoknows.report.headlines import FEW_CASES, Row, contest, figure, headlines, ranked
from whoknows.serving.advisor import ROUTER
from whoknows.storage.releases import read_releases
from whoknows.web.inputs import Community
from whoknows.web.rendering import page

TREND = 8  # evaluations
DEPTHS = {"hit@1": "First", "hit@5": "In the first five", "hit@10": "In the first ten"}

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Comparison:
    """All the models on one figure."""

    title: str
    rows: list[Row]
    remarks: list[str]


@router.get("/quality")
def quality_page(request: Request, community: Community = None) -> Response:
    """It needs no model loaded, since it is where people look when there is none."""
    follower = request.app.state.watcher.follower(community)
    releases, directory = read_releases(follower.home), follower.directory
    results = releases.evaluated.results if releases.evaluated else []
    fallback = directory and directory.advisor.model(ROUTER).note
    return page(
        request,
        "quality",
        problems=[text for text in (follower.problem, fallback) if text],
        notices=all_notices(follower.home),
        findings=overview(
            follower.home, follower.assignments, directory.advisor if directory else None
        ),
        about_impact=IMPACT,
        new=contest(results, "mrr"),
        tiles={words: contest(results, metric) for metric, words in DEPTHS.items()},
        scored=figure(results, ROUTER, "scored-share"),
        comparisons=_comparisons(results),
        unmeasured=_unmeasured(results),
        release=releases.current,
        evaluated=releases.evaluated,
        trend=[release for release in reversed(releases.line) if release.results][:TREND],
        meanings=MEANINGS,
        few_cases=FEW_CASES,
    )


def _comparisons(results: list[Row]) -> list[Comparison]:
    waiting = [
        Comparison(f"Who answers next: MRR on questions unanswered after {wait}", rows, [])
        for variant, wait in WAITS.items()
        if (rows := ranked(results, "mrr", variant))
    ]
    return waiting + [
        Comparison(table["title"], ranked(results, table["metric"]), table["remarks"])
        for table in reversed(headlines(results))
    ]


def _unmeasured(results: list[Row]) -> list[str]:
    """Why a protocol gave no figure."""
    missing = [metric for metric in ("mrr", "auc") if not contest(results, metric)]
    notes = (row["note"] for row in results if row["metric"] in missing and row["note"])
    return list(dict.fromkeys(notes))
