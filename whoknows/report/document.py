"""The study as one HTML file that needs nothing else, with its tables as CSV."""

from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.report import claims
from whoknows.report.exhibits import CHAPTERS, Exhibit
from whoknows.report.figures import data_url
from whoknows.report.findings import SHOWN_SETTINGS, Findings, Row
from whoknows.settings import Settings
from whoknows.work import progress

_SHARES = "unanswered", "top_share"


@dataclass(frozen=True)
class Report:
    files: dict[str, bytes]
    results: list[Row]
    verdicts: list[Row]


def write_report(communities: list[Findings], settings: Settings) -> Report:
    verdicts = [
        {"paper": claim.paper, "claim": claim.text, "community": found.name}
        | vars(claim.judge(found))
        for claim in claims.CLAIMS
        for found in communities
    ]
    tables = {"claims": pl.DataFrame(verdicts)} | {
        name: pl.concat(
            found.frames[name].select(pl.lit(found.name).alias("community"), pl.all())
            for found in communities
        )
        for name in communities[0].frames
    }
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()}
    templates = Environment(
        loader=PackageLoader("whoknows.report"), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["cell"] = _cell
    html = templates.get_template("report.html").render(
        summaries=[_summary(found, verdicts) for found in communities],
        verdicts=verdicts,
        rules=claims,
        chapters={
            title: [_filled(exhibit, communities) for exhibit in progress(exhibits, "Drawing")]
            for title, exhibits in CHAPTERS.items()
        },
        settings=settings.model_dump(mode="json", include=set(SHOWN_SETTINGS)),
        tables=list(files),
        version=version("whoknows"),
    )
    results = [row for found in communities for row in found.results()]
    return Report({"report.html": html.encode(), **files}, results, verdicts)


def as_csv(table: pl.DataFrame) -> bytes:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    inert = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'${1}")
    return table.with_columns(inert).write_csv(quote_style="non_numeric", include_bom=True).encode()


def _summary(found: Findings, verdicts: list[Row]) -> dict[str, Any]:
    def figure(metric: str) -> Row | None:
        return next(iter(found.headline("replay", metric, model="router").to_dicts()), None)

    rivals = found.headline("replay", "mrr").filter(pl.col("model") != "router")
    leads = found.leads("replay", "router", rivals["model"].head(1).to_list(), metric="mrr")
    subjects = found.frames["subjects"]
    return {
        "found": found,
        "hits": figure("hit@5"),
        "mrr": figure("mrr"),
        "scored": figure("scored-share"),
        "rival": next(iter(rivals.to_dicts()), None),
        "verdict": claims.ahead(leads).word,
        "neglected": subjects.filter("neglected")["name"].to_list(),
        "fragile": subjects.filter("fragile")["name"].to_list(),
        "tally": Counter(row["word"] for row in verdicts if row["community"] == found.name),
    }


def _filled(exhibit: Exhibit, communities: list[Findings]) -> dict[str, Any]:
    panels = []
    for found in communities:
        rows = exhibit.pick(found)
        image = data_url(exhibit.draw(rows, found.name)) if exhibit.draw and rows.height else None
        shown = rows.select(column for column in rows if column.null_count() < rows.height)
        remarks = found.frames[exhibit.source]["note"].to_list() if exhibit.source else []
        notes = [note for note in dict.fromkeys(remarks) if note]
        panels.append({"name": found.name, "image": image, "rows": shown, "notes": notes})
    return {"exhibit": exhibit, "panels": panels}


def _cell(value: Any, column: str) -> str:
    match value:
        case None:
            return "–"
        case float() if column in _SHARES:
            return f"{value:.0%}"
        case float():
            return f"{value:.3f}" if abs(value) <= 1 else f"{value:,.1f}"
        case int():
            return f"{value:,}"
    return str(value)
