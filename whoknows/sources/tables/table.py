"""Files as tables of text. Short columns stay in memory, and bodies wait on disk."""

import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.archives import Member
from whoknows.sources.names import PARQUET, file_format, stem
from whoknows.sources.spill import Spill
from whoknows.sources.tables.columns import Columns, key, role_of
from whoknows.sources.tables.delimited import Delimited
from whoknows.sources.tables.json_rows import as_text, json_values, records
from whoknows.sources.tables.parquet import parquet_frames

BATCH_CHARACTERS = 4_000_000
MAX_JSON_MB = 250  # for a .json file, which is read whole; JSON Lines may be of any size
DATA_EXPLORER_LIMIT = 50_000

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
        """Each long field becomes a slot in `bodies`, with its length beside it."""
        long = {field: self._columns.present(field, frame.columns) for field in _LONG}
        for field, keys in long.items():
            if keys:
                texts = frame.select(pl.coalesce(values.prose(pl.col(k)) for k in keys)).to_series()
                size = texts.str.len_bytes()
                if len(huge := frame.filter(size > values.MAX_POST_MB * 1e6)):
                    raise values.too_long(huge["place"][0])
                self.escaping |= values.escaping(texts)
                slots = {f"{field}_slot": self._bodies.put(texts), f"{field}_size": size}
                frame = frame.drop(keys).with_columns(**slots)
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


class Tables:
    """Gathers files of any format into tables. Close it to clear the disk."""

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings
        self.columns = Columns(settings)
        self.skipped: Counter[str] = Counter()
        self.notes: list[str] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="whoknows-")
        self.bodies = Bodies(Path(self._scratch.name, "bodies"))
        self._tables: dict[tuple[object, ...], Table] = {}

    def __iter__(self) -> Iterator[Table]:
        return iter(self._tables.values())

    def close(self) -> None:
        self._scratch.cleanup()

    def read(self, member: Member) -> None:
        if file_format(member.name) in PARQUET:
            return self._read_parquet(member)
        encoding = self.settings.encoding
        text = io.TextIOWrapper(member.stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        try:
            if file_format(member.name) == "json":
                return self._read_json(member.name, _whole(member.name, text))
            if file_format(member.name) in ("jsonl", "ndjson") or member.stream.peek(1)[:1] == b"{":
                return self._read_json(member.name, _lines(member.name, text))
            return self._read_delimited(member.name, _lines(member.name, text))
        except UnicodeError:
            raise _not_text(member.name, encoding) from None

    def _table(self, name: str, header: Sequence[str] = (), part: str = "") -> Table:
        """Files of one folder that differ only in the numbers in their names are one table."""
        label = re.sub(r"^part-.*|\d+", "", stem(name))
        group = (PurePath(name).parent, label, part, *header)
        if group not in self._tables:
            self._tables[group] = Table(name, part, self.columns, self.bodies)
            self._tables[group].header.update(dict.fromkeys(header))
        return self._tables[group]

    def _read_parquet(self, member: Member) -> None:
        place = pl.lit(f"{member.name}, row ") + pl.col("line").cast(pl.String)
        for header, frame in parquet_frames(member, self.columns):
            self._table(member.name, header).add_frame(frame.with_columns(place=place).drop("line"))

    def _read_delimited(self, name: str, lines: Iterator[str]) -> None:
        file = Delimited(name, lines, self.columns, self.skipped)
        table = self._table(name, file.header)
        if not self.columns.count_known(file.header):
            return
        keys = [key(column) for column in file.header]
        positions = {k: keys.index(k) for k in keys if k in self.columns.known}  # the first of each
        count = 0
        for line, cells in file.rows():
            record = {k: cells[at] for k, at in positions.items() if at < len(cells)}
            table.add_record(f"{name}, line {line}", record)  # type: ignore[arg-type]
            count += 1
        if count == DATA_EXPLORER_LIMIT:
            self.notes.append(
                f"{name} has exactly {count:,} rows, which is where Data Explorer cuts a result "
                "off, so rows are probably missing. Export it in parts, into one folder."
            )

    def _read_json(self, name: str, texts: Iterator[str]) -> None:
        tables: dict[str, Table] = {}
        for line, value in json_values(name, texts):
            place = f"{name}, line {line}"
            for part, record in records(value, self.columns, place):
                if not record:
                    self.skipped["empty row" if record == {} else "not a JSON object"] += 1
                    continue
                table = tables.get(part) or tables.setdefault(part, self._table(name, part=part))
                table.header.update(dict.fromkeys(record))
                known = {k: as_text(v) for k, v in record.items() if k in self.columns.known}
                table.add_record(place, known)


def _lines(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    longest = 2 * values.MAX_POST_MB * 10**6  # with room for escapes and the other cells
    for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
        if len(line) == longest:
            raise values.too_long(f"{name}, line {number}")
        if number == 1 and "\0" in line:
            raise UnicodeError
        yield line


def _whole(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    pieces = []
    while piece := text.read(10**6):
        pieces.append(piece)
        if len(pieces) > MAX_JSON_MB:
            raise WhoknowsError(
                f"{name} is over the limit of {MAX_JSON_MB} MB for a .json file. "
                "Save it as JSON Lines (.jsonl), one post a line, which has no limit."
            )
    yield "".join(pieces)


def _not_text(name: str, encoding: str) -> WhoknowsError:
    return WhoknowsError(
        f"{name} is not {encoding} text, so it is neither a dump nor a table that can be read. "
        "Save a table as UTF-8 CSV, or set source.encoding, for example to cp1252 or utf-16."
    )
