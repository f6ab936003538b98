"""A run's results, and their figures."""

from typing import Any

import polars as pl

from whoknows.tasks.stage import rows, stage


@stage(rows)
def results(tables: list[pl.DataFrame]) -> list[dict[str, Any]]:
    """Gathers the figures of all protocols."""
    return [row for table in tables for row in table.to_dicts()]


@stage(lambda pictures: f"{len(pictures)} figures")
def charts(figures: list[dict[str, Any]]) -> list[str]:
    """Draws each headline table, as a data URL for the Prefect UI."""
    from whoknows.report.figures import data_url, intervals
    from whoknows.report.headlines import headlines

    return [
        data_url(intervals(table["rows"], "model", table["metric"].upper()), "png")
        for table in headlines(figures)
    ]
