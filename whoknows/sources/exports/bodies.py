"""Long texts, which wait outside the rows of their posts while those are linked."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.sources import values
from whoknows.sources.ahead import mapped_ahead
from whoknows.sources.skipped import place_of
from whoknows.sources.spill import Spill
from whoknows.work import blocks

BATCH_ROWS = 50_000


class Bodies:
    """Each text has a numbered slot."""

    def __init__(self, folder: Path) -> None:
        self._spill = Spill(folder, pl.Schema({"text": pl.String()}))
        self._runs: list[tuple[range, Callable[[], pl.DataFrame]]] = []

    def put(self, texts: pl.Series) -> range:
        """Keep the texts. Gives their slots."""
        return self.refer_to(len(texts), self._spill.append(texts.to_frame("text")).collect)

    def refer_to(self, count: int, read: Callable[[], pl.DataFrame]) -> range:
        """Slots for texts that need no copy, as they can be read again, as one column."""
        first = self._runs[-1][0].stop if self._runs else 0
        self._runs.append((range(first, first + count), read))
        return self._runs[-1][0]

    def joined_to(self, posts: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The posts with their `body`, a part at a time and in no particular order."""
        wanted = posts["body_slot"].fill_null(-1).to_numpy()
        if (np.diff(wanted) < 0).any():
            order = np.argsort(wanted, kind="stable")
            posts, wanted = posts[order], wanted[order]
        for block in blocks(posts["body_slot"].null_count(), BATCH_ROWS):
            yield posts[block].with_columns(body=pl.lit(None, pl.String))

        def joined(run: tuple[range, Callable[[], pl.DataFrame]]) -> pl.DataFrame | None:
            slots, read = run
            rows = posts[slice(*np.searchsorted(wanted, [slots.start, slots.stop]).tolist())]
            if rows.is_empty():
                return None
            texts = read().to_series().gather(rows["body_slot"] - slots.start)
            if not rows["escaped"].any():
                return rows.with_columns(body=texts)
            rows = rows.with_columns(body=values.unescaped(texts).zip_with(rows["escaped"], texts))
            return rows.with_columns(body=values.prose(pl.col("body")))

        yield from (rows for rows in mapped_ahead(joined, self._runs) if rows is not None)


def in_place_of(texts: pl.Series, slots: range, rows: pl.DataFrame, field: str) -> pl.DataFrame:
    """What stands for the texts of these rows: FIELD_slot and FIELD_hash, or nulls for a null."""
    if (is_huge := texts.str.len_bytes() > values.MAX_POST_MB * 1e6).any():
        raise values.too_long(place_of(rows.filter(is_huge)))
    marks = {
        f"{field}_slot": pl.int_range(slots.start, slots.stop),
        f"{field}_hash": pl.col("text").hash().reinterpret(signed=True),
    }
    has_text = pl.col("text").is_not_null()
    return texts.to_frame("text").select(
        pl.when(has_text).then(mark).alias(name) for name, mark in marks.items()
    )
