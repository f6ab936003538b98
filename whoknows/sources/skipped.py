"""The rows that a reader leaves out."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

EXAMPLES_KEPT = 3


class Skipped:
    """How many rows were left out for each reason, and where the first few of them are."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}

    def add(self, reason: str, place: str) -> None:
        self.counts[reason] += 1
        self._name(reason, place)

    def sift(self, rows: pl.DataFrame, reasons: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """The rows to which no reason applies. The first reason that holds is the one counted."""
        whys = (pl.when(holds).then(pl.lit(reason)) for reason, holds in reasons.items())
        return self.sift_by(rows, pl.coalesce(whys))

    def sift_by(self, rows: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
        """The rows whose reason is null. The others are named by their `place`, or their `id`."""
        why = rows.select(reason).to_series()
        if why.null_count() == len(why):
            return rows
        place = pl.coalesce(_places(rows), "id " + pl.col("id"))
        judged = rows.filter(why.is_not_null()).select(reason=why.drop_nulls(), place=place)
        groups = judged.group_by("reason", maintain_order=True)
        firsts = pl.col("place").drop_nulls().head(EXAMPLES_KEPT)
        for cause, count, places in groups.agg(pl.len(), firsts).rows():
            self.counts[cause] += count
            for named in places:
                self._name(cause, named)
        return rows.filter(why.is_null())

    def _name(self, reason: str, place: str) -> None:
        examples = self.examples.setdefault(reason, [])
        place = place if place.startswith("id ") else place.rpartition("/")[2]
        if len(examples) < EXAMPLES_KEPT and place not in examples:
            examples.append(place)


def place_of(rows: pl.DataFrame) -> str:
    """Where the first of the rows is, for a message."""
    return rows.head(1).select(_places(rows)).item()


def _places(rows: pl.DataFrame) -> pl.Expr:
    """The rows of a Parquet file share their `place`, and have a `row_number` beside it."""
    place = pl.col("place") if "place" in rows else pl.lit(None, pl.String)
    if "row_number" in rows:
        return place + (", row " + pl.col("row_number").cast(pl.String)).fill_null("")
    return place
