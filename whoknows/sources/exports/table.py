"""A table of text. Short columns stay in memory, and bodies wait on disk."""

from pathlib import Path

import polars as pl

from whoknows.sources import values
from whoknows.sources.exports.columns import Columns, key, role_of
from whoknows.sources.spill import Spill

BATCH_CHARACTERS = 4_000_000

_LONG = ("body", "answer")


class Bodies:
    """Long texts on disk, each in a numbered slot."""

    def __init__(self, folder: Path) -> None:
        self.spill = Spill(folder, pl.Schema({"slot": pl.Int64(), "text": pl.String()}))
        self._count = 0

    def put(self, texts: pl.Series) -> pl.Series:
        """The slot of each text; null for a null."""
        rows = texts.to_frame("text").with_columns(
            slot=pl.when(texts.is_not_null()).then(pl.int_range(len(texts)) + self._count)
        )
        self._count += len(texts)
        self.spill.append(rows.select("slot", "text").drop_nulls())
        return rows["slot"]


def with_bodies(rows: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """The rows with the `body` that their slots hold in a part of the spill."""
    rows = rows.join(texts, left_on="body_slot", right_on="slot", how="left", maintain_order="left")
    if rows["escaped"].any():
        rows = rows.with_columns(
            values.unescaped(rows["text"]).zip_with(rows["escaped"], rows["text"])
        )
    return rows.with_columns(body=values.prose(pl.col("text")))


class Table:
    """The known columns of one file, or of the parts of one table, under their keys."""

    def __init__(self, file: str, part: str, columns: Columns, bodies: Bodies) -> None:
        self.name = f"{file} ({part.strip('/')})" if part else file
        self.role = role_of(part) or role_of(file)
        self.is_nested = part.startswith("/")  # its rows were lists inside another table's
        self.header: dict[str, None] = {}  # all its columns, as it spells them
        self.escaping: set[str] = set()  # of its bodies
        self._columns = columns
        self._bodies = bodies
        self._frames: list[pl.DataFrame] = []
        self._records: list[dict[str, str | None]] = []
        self._characters = 0

    def add_record(self, place: str, record: dict[str, str | None]) -> None:
        record["place"] = place
        self._records.append(record)
        self._characters += sum(len(text) + 50 for text in record.values() if text)
        if self._characters > BATCH_CHARACTERS:
            self._flush()

    def add_frame(self, frame: pl.DataFrame) -> None:
        """Each long field becomes a slot in `bodies`, with its hash beside it."""
        long = {field: self._columns.present(field, frame.columns) for field in _LONG}
        for field, keys in long.items():
            if keys:
                texts = frame.select(pl.coalesce(values.prose(pl.col(k)) for k in keys)).to_series()
                if len(huge := frame.filter(texts.str.len_bytes() > values.MAX_POST_MB * 1e6)):
                    raise values.too_long(huge["place"][0])
                self.escaping |= values.escaping(texts)
                hashes = pl.when(texts.is_not_null()).then(texts.hash().reinterpret(signed=True))
                frame = frame.drop(keys).with_columns(
                    self._bodies.put(texts).alias(f"{field}_slot"), hashes.alias(f"{field}_hash")
                )
        # A copy, as the strings of a slice would keep the whole batch's text alive.
        self._frames.append(pl.read_ipc(frame.write_ipc(None).getvalue()))

    def rows(self) -> pl.DataFrame:
        """With `place`, which names each row's file and line."""
        self._flush()
        return pl.concat(self._frames, how="diagonal")

    def _flush(self) -> None:
        keys = [k for k in dict.fromkeys(map(key, self.header)) if k in self._columns.known]
        if self._records or not self._frames:
            self.add_frame(pl.from_dicts(self._records, dict.fromkeys(["place", *keys], pl.String)))
        self._records, self._characters = [], 0
