"""Files of any format, gathered into tables."""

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
from whoknows.sources.members import Member
from whoknows.sources.names import PARQUET, file_format, stem
from whoknows.sources.tables.columns import Columns, key
from whoknows.sources.tables.delimited import Delimited
from whoknows.sources.tables.json_rows import as_text, json_values, records
from whoknows.sources.tables.parquet import parquet_frames
from whoknows.sources.tables.table import Bodies, Table

MAX_JSON_MB = 250  # for a .json file, which is read whole; JSON Lines may be of any size
DATA_EXPLORER_LIMIT = 50_000

_JSON_LINES = ("jsonl", "ndjson")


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
        form = file_format(member.name)
        if form in PARQUET:
            return self._read_parquet(member)
        start = member.stream.peek(1)[:1]
        encoding = self.settings.encoding
        text = io.TextIOWrapper(member.stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        try:
            if form == "json" or (form in _JSON_LINES and start == b"["):
                return self._read_json(member.name, _whole(member.name, text))
            if form in _JSON_LINES or start == b"{":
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
                f"{PurePath(name).name} has exactly {count:,} rows, where Data Explorer cuts a "
                "result off, so rows are probably missing. Export it in parts, into one folder."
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
