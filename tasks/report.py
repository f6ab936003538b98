"""Figures and the study's report."""

from typing import Any

from whoknows.tasks.stage import stage


@stage(version=1)
def charts(tables: list[dict[str, Any]]) -> list[str]:
    """A picture of each headline table, as a data URL for the Prefect UI."""
    from whoknows.report.figures import data_url, intervals

    return [
        data_url(intervals(table["rows"], "model", table["metric"].upper()), "png")
        for table in tables
    ]
