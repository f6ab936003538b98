"""Figures, and the study's report."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    from whoknows.report.document import Report
    from whoknows.report.findings import Findings


@stage(version=1)
def results(tables: list[Artifact]) -> list[dict[str, Any]]:
    """The rows of results as plain values, which a cached run reads without loading polars."""
    return [row for table in tables for row in table.load().to_dicts()]


@stage(version=1)
def charts(tables: list[dict[str, Any]]) -> list[str]:
    """A picture of each headline table, as a data URL for the Prefect UI."""
    from whoknows.report.figures import data_url, intervals

    return [
        data_url(intervals(table["rows"], "model", table["metric"].upper()), "png")
        for table in tables
    ]


@stage(version=1)
def findings(
    name: str,
    tables: Artifact,
    trained: Artifact,
    catalogue: Artifact,
    frames: dict[str, Artifact],
    sets: list[Artifact],
    notes: list[str],
    preferences_checksum: str | None,
    *,
    preferences: Path,
) -> "Findings":
    """The checksum is here to be part of the key: an opt-out must reach the next report."""
    import polars as pl

    from whoknows.report.findings import Findings, named_subjects
    from whoknows.serving.preferences import read_preferences

    loaded = {title: artifact.load() for title, artifact in frames.items()}
    parts = [artifact.load() for artifact in sets]
    loaded |= {title: pl.concat([part[title] for part in parts]) for title in parts[0]}
    shown = catalogue.load()
    loaded["subjects"] = named_subjects(
        shown, read_preferences(preferences).opted_out(shown.people)
    )
    return Findings(name, tables.load(), trained.load().chosen, notes, loaded)


@stage(version=1)
def report(communities: list[Artifact], *, settings: Settings) -> "Report":
    from whoknows.report.document import write_report

    return write_report([artifact.load() for artifact in communities], settings)
