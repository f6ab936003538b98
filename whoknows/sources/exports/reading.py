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
from whoknows.sources.exports.columns import Columns
from whoknows.sources.exports.delimited import Delimited
from whoknows.sources.exports.json_rows import as_text, json_values, records
from whoknows.sources.exports.parquet import parquet_frames
from whoknows.sources.exports.table import Bodies, Table
from whoknows.sources.members import Member
from whoknows.sources.names import ARCHIVE, PARQUET, SPREADSHEET, file_format, stem

MAX_JSON_MB = 250  # for a .json file, which is read whole; JSON Lines may be of any size
DATA_EXPLORER_LIMIT = 50_000

_JSON_LINES = ("jsonl", "ndjson")
_UNOPENED = {
    SPREADSHEET: "is a spreadsheet, and was left out. Save each of its sheets as CSV UTF-8.",
    ARCHIVE: "is an archive inside an archive, and was left out. Unpack it.",
}


class Tables:
    """Gathers files of any format into tables. Close it to clear the disk."""

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings
        self.columns = Columns(settings)
        self.skipped: Counter[str] = Counter()
        self.notes: list[str] = []
        self.unopened: list[str] = []  # for each such file, why, and what to do
        self._scratch = tempfile.TemporaryDirectory(prefix="whoknows-")
        self.bodies = Bodies(Path(self._scratch.name, "bodies"))
        self._tables: dict[tuple[object, ...], Table] = {}

    def __iter__(self) -> Iterator[Table]:
        return iter(self._tables.values())

    def close(self) -> None:
        self._scratch.cleanup()

    def read(self, member: Member) -> None:
        name, form = member.name, file_format(member.name)
        for ending, why in _UNOPENED.items():
            if ending.search(name):
                return self.unopened.append(f"{PurePath(name).name} {why}")
        if form in PARQUET:
            return self._read_parquet(member)
        start = member.stream.peek(1)[:1]
        is_json = form in ("json", *_JSON_LINES) or start == b"{"
        encoding = "utf-8" if is_json else self.settings.encoding
        text = io.TextIOWrapper(member.stream, "utf-8-sig" if encoding == "utf-8" else encoding)
        try:
            if not is_json:
                return self._read_delimited(name, _lines(name, text))
            split = _whole if form == "json" or start == b"[" else _lines
            return self._read_json(name, split(name, text))
        except UnicodeError:
            raise WhoknowsError(
                f"{name} is not {encoding} text. Save it as UTF-8 or, if it is a CSV file, set "
                "source.encoding, for example to cp1252 or utf-16."
            ) from None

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
        file = Delimited(name, lines, self.columns, self.settings.quotes, self.skipped)
        table = self._table(name, file.header)
        if not self.columns.count_known(file.header):
            return
        count = 0
        for line, record in file.records():
            table.add_record(f"{name}, line {line}", record)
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
        if number == 1 and "\0" in line:  # UTF-16 can pass for UTF-8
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
