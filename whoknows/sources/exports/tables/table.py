"""A table of text. Short columns stay in memory, and bodies wait on disk."""

from collections.abc import Iterable
from pathlib import PurePath

import polars as pl

from whoknows.sources import values
from whoknows.sources.exports import rows
from whoknows.sources.exports.rows import Bodies
from whoknows.sources.exports.tables.columns import PROSE, Columns, is_reply_like, key

LONG_FIELDS = ("body", "answer")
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
        self._frames: list[pl.DataFrame] = []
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

    def add_frame(self, frame: pl.DataFrame) -> None:
        self.size += len(frame)
        self._store(frame)

    def rows(self) -> pl.DataFrame:
        """With `place`, which names each row's file and line."""
        self._flush()
        return pl.concat(self._frames, how="diagonal")

    def _flush(self) -> None:
        if self._records or not self._frames:
            keys = ["place", *filter(self.needs, self.header)]
            self._store(pl.from_dicts(self._records, dict.fromkeys(keys, pl.String)))
        self._records, self._characters = [], 0

    def _store(self, frame: pl.DataFrame) -> None:
        """Each long field becomes a slot in `bodies`, with its hash beside it."""
        watched = [k for k in frame.columns if is_reply_like(k) and k not in self.reply_like]
        self.reply_like.update(k for k in watched if frame[k].str.contains(PROSE).any())
        long = {field: self.columns.long(field, frame.columns) for field in LONG_FIELDS}
        spent = {*long["body"], *long["answer"]}
        short = frame.select("place", *(self.columns.known & set(frame.columns) - spent))
        states = spent.intersection(self.columns.present("resolution", frame.columns))
        short = short.with_columns(frame[k].str.head(LONGEST_STATE) for k in states)
        for field, keys in long.items():
            if keys:
                self.long[field] = list(dict.fromkeys([*self.long.get(field, ()), *keys]))
                texts = frame.select(pl.coalesce(values.prose(pl.col(k)) for k in keys)).to_series()
                self.escaping |= values.escaping(texts)
                short = short.hstack(self._bodies.put(texts, frame["place"], field))
        self._frames.append(rows.compacted(short))
