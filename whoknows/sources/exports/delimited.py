"""The rows of a CSV or TSV file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.exports.columns import Columns, key
from whoknows.sources.values import MAX_POST_MB, too_long

SEPARATORS = ",\t;|"
HEADER_WITHIN = 30  # lines

_ESCAPE = re.compile(r'\\(["\\])')


class Delimited:
    """Finds the header, and with it the separator, as the line that names the most columns."""

    def __init__(
        self, name: str, lines: Iterator[str], columns: Columns, quotes: str, skipped: Counter[str]
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_POST_MB * 10**6))
        self._name = name
        self._columns = columns
        self._quoting: Any = csv.QUOTE_NONE if quotes == "none" else csv.QUOTE_MINIMAL
        self._skipped = skipped
        if quotes == "backslash":  # the csv module would also drop the one in \N and C:\Users
            lines = (_ESCAPE.sub(lambda m: m[1].replace('"', '""'), line) for line in lines)
        head = list(islice(lines, HEADER_WITHIN))
        splits: list[tuple[int, str, list[str]]] = [
            (number, separator, next(self._reader([line[:100_000]], separator, strict=False), []))
            for number, line in enumerate(head or [""], 1)
            for separator in SEPARATORS
        ]
        self._header_line, self._separator, self.header = max(
            splits, key=lambda split: (columns.count_known(split[2]), -split[0], len(split[2]))
        )
        skipped["line above the header"] += self._header_line - 1
        self._lines = chain(head[self._header_line :], lines)
        self._line_ended = True

    def records(self) -> Iterator[tuple[int, dict[str, str | None]]]:
        """The known cells of each row. Where a name repeats the first counts, except for tags."""
        keys = [key(column) for column in self.header]
        first = {k: keys.index(k) for k in keys if k in self._columns.known}
        repeated_tags = [k for k in self._columns.present("tags", first) if keys.count(k) > 1]
        for line, cells in self._rows():
            record: dict[str, str | None] = {
                k: cells[n] for k, n in first.items() if n < len(cells)
            }
            for tags in repeated_tags:
                record[tags] = "|".join(c for k, c in zip(keys, cells, strict=False) if k == tags)
            yield line, record

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with the line it starts on. A row may lack its last cells."""
        reader = self._reader(self._watched_lines(), self._separator, strict=True)
        line = self._header_line + 1
        try:
            for cells in reader:
                if not any(map(str.strip, cells)):
                    self._skipped["empty row"] += 1
                elif cells == self.header:
                    self._skipped["repeated header"] += 1
                else:
                    self._check_width(cells, line)
                    yield line, cells
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(f"{self._name}, line {line}") from None
            raise self._broken(line, "its quotes do not pair up") from None

    def _watched_lines(self) -> Iterator[str]:
        for line in self._lines:
            self._line_ended = line.endswith("\n")
            yield line

    def _check_width(self, cells: list[str], line: int) -> None:
        width = len(self.header)
        cut_off = not self._line_ended and len(cells) < width and any(self.header[len(cells) :])
        if cut_off or any(map(str.strip, cells[width:])):
            raise self._broken(line, f"it has {len(cells)} cells, and the header has {width}")

    def _broken(self, line: int, why: str) -> WhoknowsError:
        return WhoknowsError(
            f"{self._name}, line {line}: the row is cut off or badly quoted; {why}. Export the "
            "file again, with text in double quotes and each quote inside them doubled. If it "
            'writes a quote as \\" or quotes nothing, set source.quotes to backslash or none.'
        )

    def _reader(self, lines: Iterable[str], separator: str, strict: bool) -> Any:
        return csv.reader(
            lines, delimiter=separator, quoting=self._quoting, skipinitialspace=True, strict=strict
        )
