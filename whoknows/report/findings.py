"""Everything that the study measured on one community."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from whoknows.measures.intervals import RESULTS, lead_over
from whoknows.models.iglms.defaults import PAPER_ROUNDS
from whoknows.serving.catalogue import Catalogue
from whoknows.settings import Settings

Row = dict[str, Any]
LEADERS_SHOWN = 3
# The groups of settings that can change a figure. The report lists them, so its key covers them.
SHOWN_SETTINGS = tuple(
    name for name in Settings.model_fields if name not in ("live", "open", "digest", "operations")
)
_PROTOCOL_TABLES = "worker_auc", "held_out", "replay", "signals", "by_activity"


@dataclass(frozen=True)
class Findings:
    name: str
    data: dict[str, Any]  # the summary of its tables
    chosen: dict[str, float]  # IGLMS's settings, as chosen on validation
    notes: list[str]
    frames: dict[str, pl.DataFrame]

    def rows(self, frame: str, **wanted: Any) -> pl.DataFrame:
        """The measured rows with these values; None asks for a null."""
        matches = [pl.col(column).eq_missing(value) for column, value in wanted.items()]
        return self.frames[frame].filter(pl.col("value").is_not_null(), *matches)

    def headline(self, frame: str, metric: str, **wanted: Any) -> pl.DataFrame:
        """Each model's plain figure, best first."""
        rows = self.rows(frame, **{"metric": metric, "variant": None, "subset": None} | wanted)
        return rows.sort("value", descending=True, maintain_order=True)

    def leads(self, frame: str, model: str, rivals: list[str], **wanted: Any) -> list[Row]:
        rows = self.rows(frame, model=model, **wanted)
        return rows.filter(pl.col("variant").is_in([*map(lead_over, rivals)])).to_dicts()

    def as_printed(self) -> "Findings":
        """The same community under Xie et al.'s own method, which always imputes."""
        tables = self.frames["as_printed"].partition_by("experiment", as_dict=True)
        frames = self.frames | {str(name): table for (name,), table in tables.items()}
        return replace(self, chosen={"rounds": PAPER_ROUNDS}, frames=frames)

    def results(self) -> list[Row]:
        """All figures as rows of results. Those of an experiment name it in `variant`."""
        tables = []
        for name, frame in self.frames.items():
            if not set(RESULTS) <= set(frame.columns):
                continue
            if name not in _PROTOCOL_TABLES:
                extra = [
                    f"{c}=" + pl.col(c).cast(pl.String) for c in frame.columns if c not in RESULTS
                ]
                details = pl.concat_str("variant", *extra, separator=", ", ignore_nulls=True)
                frame = frame.with_columns(variant=f"{name}: " + details)
            tables.append(frame.select(pl.lit(self.name).alias("community"), *RESULTS))
        return pl.concat(tables).to_dicts()


def named_subjects(catalogue: Catalogue, opted_out: np.ndarray) -> pl.DataFrame:
    """The tags and topics, with their leading people by name."""
    names = catalogue.people["name"].to_list()

    def named(leaders: list[Row]) -> str:
        return "; ".join(
            f"{names[one['person']]} ({one['answers']})" for one in leaders[:LEADERS_SHOWN]
        )

    subjects = catalogue.subjects_among(~opted_out)
    leaders = [named(leaders) for leaders in subjects["leaders"].to_list()]
    return subjects.with_columns(pl.Series("leaders", leaders, pl.String))
