"""A run's main results as small tables, for the terminal, the Prefect UI and the web page."""

from typing import Any

Table = dict[str, Any]  # title, metric, rows of model, value, low and high, and remarks

FEW_CASES = 30
_TITLES = {
    ("worker-auc", "auc"): "Who knows what: AUC per person on held-out questions (worker-auc)",
    ("replay", "mrr"): "Who answers next: MRR on the newest questions, in time order (replay)",
}


def headlines(results: list[dict[str, Any]]) -> list[Table]:
    tables = []
    for (protocol, metric), title in _TITLES.items():
        rows = [
            row
            for row in results
            if (row["protocol"], row["metric"], row["subset"]) == (protocol, metric, None)
        ]
        plain = [row for row in rows if row["variant"] is None]
        scored = sorted(
            (row for row in plain if row["value"] is not None), key=lambda r: -r["value"]
        )
        remarks = [
            *_lead(scored, rows),
            *dict.fromkeys(row["note"] for row in plain if row["note"]),
        ]
        if scored:
            if (cases := scored[0]["cases"]) < FEW_CASES:
                remarks.append(f"Cases scored: {cases}. That is too few to rely on the intervals.")
            shown = [{key: row[key] for key in ("model", "value", "low", "high")} for row in scored]
            tables.append({"title": title, "metric": metric, "rows": shown, "remarks": remarks})
    return tables


def as_text(table: Table) -> str:
    lines = [
        f"  {row['model']:<14}{row['value']:>6.3f}   {_interval(row)}" for row in table["rows"]
    ]
    header = f"  {'model':<14}{table['metric'].upper():>6}   95% interval"
    return "\n".join([table["title"], header, *lines, *(f"  {text}" for text in table["remarks"])])


def as_markdown(table: Table) -> str:
    lines = [f"| {row['model']} | {row['value']:.3f} | {_interval(row)} |" for row in table["rows"]]
    header = [f"| model | {table['metric'].upper()} | 95% interval |", "|---|---|---|"]
    return "\n".join([f"### {table['title']}", "", *header, *lines, "", *table["remarks"]])


def _lead(scored: list[dict[str, Any]], rows: list[dict[str, Any]]) -> list[str]:
    """The paired lead over the strongest rival that is not our own model's forerunner."""
    for rival in (row["model"] for row in scored if row["model"] != "glms"):
        for row in rows:
            if row["variant"] == f"lead over {rival}" and row["value"] is not None:
                return [
                    f"{row['model']} minus {rival}, paired: {row['value']:+z.3f} ({_interval(row)})"
                ]
    return []


def _interval(row: dict[str, Any]) -> str:
    return f"{row['low']:.3f} to {row['high']:.3f}"
