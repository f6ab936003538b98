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
        place = pl.col("place") if "place" in rows else pl.lit(None, pl.String)
        judged = rows.select(reason=reason, place=pl.coalesce(place, "id " + pl.col("id")))
        groups = judged.drop_nulls("reason").group_by("reason", maintain_order=True)
        firsts = pl.col("place").drop_nulls().head(EXAMPLES_KEPT)
        for why, count, places in groups.agg(pl.len(), firsts).rows():
            self.counts[why] += count
            for named in places:
                self._name(why, named)
        return rows.filter(judged["reason"].is_null())

    def _name(self, reason: str, place: str) -> None:
        examples = self.examples.setdefault(reason, [])
        place = place if place.startswith("id ") else place.rpartition("/")[2]
        if len(examples) < EXAMPLES_KEPT and place not in examples:
            examples.append(place)
