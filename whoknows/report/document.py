"""The study as one HTML file that needs nothing else, with its tables as CSV."""

from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.evaluation.replay import WAITS
from whoknows.measures.intervals import lead_over
from whoknows.report import claims
from whoknows.report.exhibits import SUBJECTS, Exhibit
from whoknows.report.figures import data_url
from whoknows.report.findings import SHOWN_SETTINGS, Findings, Row
from whoknows.report.glossary import MEANINGS, OURS, label_of
from whoknows.report.headlines import FEW_CASES
from whoknows.report.paper_chapters import LIU, XIE
from whoknows.report.routing_chapter import ROUTING
from whoknows.settings import Settings
from whoknows.work import progress

CHAPTERS = ROUTING, SUBJECTS, XIE, LIU
PHONE_CHARACTERS = 56  # a table that needs more is shown on a phone as one block for each row
_SHARES = "unanswered", "top_share"
_DAY = list(WAITS)[1]


@dataclass(frozen=True)
class Report:
    files: dict[str, bytes]
    results: list[Row]
    verdicts: list[Row]


def write_report(communities: list[Findings], settings: Settings) -> Report:
    judged = {
        claim: {found.name: claim.verdicts(found) for found in communities}
        for claim in claims.CLAIMS
    }
    verdicts = [
        {"paper": claim.paper, "claim": claim.text, "community": name, "method": method}
        | vars(verdict)
        for claim, by_community in judged.items()
        for name, by_method in by_community.items()
        for method, verdict in by_method.items()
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
        judged=judged,
        meanings=MEANINGS,
        rules=claims,
        chapters=[
            (chapter, [_filled(one, communities) for one in progress(chapter.exhibits, "Drawing")])
            for chapter in CHAPTERS
        ],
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
        return next(iter(found.headline("replay", metric, model=OURS).to_dicts()), None)

    subjects = found.frames["subjects"]
    own = [row for row in verdicts if row["community"] == found.name]
    return {
        "found": found,
        "hits": figure("hit@5"),
        "scored": figure("scored-share"),
        "new": _contest(found, None),
        "waiting": _contest(found, _DAY),
        "neglected": subjects.filter("neglected")["name"].to_list(),
        "fragile": subjects.filter("fragile")["name"].to_list(),
        "tally": Counter((row["method"], row["word"]) for row in own),
    }


def _contest(found: Findings, variant: str | None) -> dict[str, Any] | None:
    """Our MRR, the best other model's, and the verdict on our lead; None with too few cases."""
    rows = found.headline("replay", "mrr", variant=variant).filter(pl.col("cases") >= FEW_CASES)
    ours, rivals = rows.filter(model=OURS), rows.filter(pl.col("model") != OURS)
    if ours.is_empty() or rivals.is_empty():
        return None
    rival = rivals.row(0, named=True)
    lead = ", ".join(filter(None, (variant, lead_over(rival["model"]))))
    leads = found.rows("replay", model=OURS, metric="mrr", variant=lead, subset=None).to_dicts()
    return {"ours": ours["value"][0], "rival": rival, "verdict": claims.ahead(leads).word}


def _filled(exhibit: Exhibit, communities: list[Findings]) -> dict[str, Any]:
    panels = []
    for found in communities:
        rows = exhibit.pick(found)
        image = data_url(exhibit.draw(rows, found.name)) if exhibit.draw and rows.height else None
        shown = rows.select(column for column in rows if column.null_count() < rows.height)
        remarks = found.frames[exhibit.source]["note"].to_list() if exhibit.source else []
        if exhibit.cases and rows.height:
            remarks = [_counted(rows, exhibit.cases), *rows["note"], *remarks]
        notes = [note for note in dict.fromkeys(remarks) if note]
        wide = not image and _characters(shown) > PHONE_CHARACTERS
        panels.append(
            {"name": found.name, "image": image, "rows": shown, "notes": notes, "wide": wide}
        )
    return {"exhibit": exhibit, "panels": panels}


def _counted(rows: pl.DataFrame, unit: str) -> str:
    """How many cases a figure rests on: at each wait, where it has several."""
    if "wait" not in rows.columns:
        few = ", which is too few to rely on" if rows["cases"][0] < FEW_CASES else ""
        return f"{unit} scored: {rows['cases'][0]:,}{few}"
    counts = rows.unique("wait", keep="first", maintain_order=True).select("wait", "cases")
    return f"{unit} scored: " + ", ".join(f"{cases:,} ({wait})" for wait, cases in counts.rows())


def _characters(table: pl.DataFrame) -> int:
    """The width of a table whose headings wrap and whose cells do not."""
    texts = ([*c.name.split("_"), *(_cell(value, c.name) for value in c)] for c in table)
    return sum(1 + max(map(len, column)) for column in texts)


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
    return label_of(value) if column == "model" else str(value)
