"""A table of text. Short columns stay in memory, and bodies wait elsewhere."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import PurePath

import polars as pl
import polars.selectors as cs

from whoknows.sources import values
from whoknows.sources.ahead import mapped_ahead
from whoknows.sources.dates import time_text
from whoknows.sources.exports import rows
from whoknows.sources.exports.bodies import Bodies, in_place_of
from whoknows.sources.exports.filetypes.parquet import ParquetFile
from whoknows.sources.exports.tables.columns import PROSE, Columns, is_reply_like, key
from whoknows.sources.frames import compacted, with_constants

LONG_FIELDS = ("body", "answer")
PLACE = ("place", "row_number", "version")  # the columns that say where each row is
LONGEST_STATE = 60  # characters; a longer resolution is a text, and says nothing of the state


class Table:
    """The known columns of one file, or of the parts of one table, under their keys."""

    def __init__(self, name: str, role: str | None, columns: Columns, bodies: Bodies) -> None:
        self.name = name
        self.role = role
        self.columns = columns
        self.is_nested = False  # whether its rows were lists inside another table's
        self.files: dict[str, None] = {}
        self.header: dict[str, str] = {}  # by key, each of its columns as it spells them
        self.long: dict[str, list[str]] = {}  # the keys that each long field was read from
        self.reply_like: set[str] = set()  # keys with the name and the content of replies
        self.repeated: set[str] = set()  # keys that several of its columns have
        self.escaping: set[str] = set()  # of its bodies
        self.size = 0
        self._bodies = bodies
        self._frames: list[Callable[[], pl.DataFrame]] = []
        self._records: list[dict[str, str | None]] = []
        self._characters = 0

    @property
    def short_name(self) -> str:
        return PurePath(self.name).name

    def add_columns(self, names: Iterable[str]) -> None:
        for name in names:
            self.header.setdefault(key(name), name)

    def needs(self, column: str) -> bool:
        return column in self.columns.known or is_reply_like(column)

    def add_record(self, place: str, record: dict[str, str | None]) -> None:
        record["place"] = place
        self._records.append(record)
        self.size += 1
        self._characters += sum(len(text) + 50 for text in record.values() if text)
        if self._characters > rows.BATCH_CHARACTERS:
            self._flush()

    def add_parquet(self, file: ParquetFile) -> None:
        """Its rows are read once they are needed, on several cores. Its bodies are not copied."""
        names = {key(name): name for name in file.header if self.needs(key(name))}
        long = self._long_texts(names)

        def read(block: pl.LazyFrame, slots: dict[str, range]) -> pl.DataFrame:
            frame = file.read(block)
            return self._short(frame, frame.select(**long), slots)

        for size, block in file.blocks(names, as_times=self.columns.times):
            slots = {
                field: self._bodies.refer_to(size, partial(file.read, block.select(text)))
                for field, text in long.items()
            }
            self._frames.append(partial(read, block, slots))
            self.size += size

    def rows(self) -> pl.DataFrame:
        """With the columns of `PLACE`."""
        self._flush()
        frames = list(mapped_ahead(lambda get: get(), self._frames))
        rows = pl.concat(_with_times_alike(frames), how="diagonal")
        self._frames = [lambda: rows]
        return rows

    def _flush(self) -> None:
        if self._records or not self._frames:
            keys = ["place", *filter(self.needs, self.header)]
            frame = pl.from_dicts(self._records, dict.fromkeys(keys, pl.String))
            texts = frame.select(**self._long_texts(keys))
            short = self._short(frame, texts, {t.name: self._bodies.put(t) for t in texts})
            self._frames.append(lambda: short)
        self._records, self._characters = [], 0

    def _long_texts(self, keys: Collection[str]) -> dict[str, pl.Expr]:
        """The text of each long field that these columns have. Notes where it comes from."""
        texts = {}
        for field in LONG_FIELDS:
            if sources := self.columns.long(field, keys):
                self.long[field] = list(dict.fromkeys([*self.long.get(field, ()), *sources]))
                texts[field] = pl.coalesce(values.prose(pl.col(k)) for k in sources)
        return texts

    def _short(
        self, frame: pl.DataFrame, texts: pl.DataFrame, slots: dict[str, range]
    ) -> pl.DataFrame:
        """The frame with a slot and a hash in place of each of its long texts."""
        watched = [k for k in frame.columns if is_reply_like(k) and k not in self.reply_like]
        self.reply_like.update([k for k in watched if frame[k].str.contains(PROSE).any()])
        spent = {k for field in LONG_FIELDS for k in self.columns.long(field, frame.columns)}
        short = frame.select(
            *(k for k in frame.columns if k in self.columns.known and k not in spent),
            "place",
            row_number="row_number" if "row_number" in frame else pl.lit(None, pl.UInt32),
            version=pl.col("place").str.replace(r"(, (line|row|item) \d+)+$", "").hash(),
        )
        states = spent.intersection(self.columns.present("resolution", frame.columns))
        if states:
            short = short.hstack(compacted(frame.select(pl.col(states).str.head(LONGEST_STATE))))
        for text in texts:
            if "markup" not in self.escaping:  # which settles it
                self.escaping.update(values.escaping(text))
            short = short.hstack(in_place_of(text, slots[text.name], frame, text.name))
        return with_constants(short)


def _with_times_alike(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Where the parts of a table differ in the type of a column, it becomes text in all."""
    types = Counter(k for k, _ in {column for frame in frames for column in frame.schema.items()})
    mixed = cs.datetime() & cs.by_name([k for k in types if types[k] > 1], require_all=False)
    return [frame.with_columns(time_text(mixed.as_expr())) for frame in frames]
