"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.exports.filetypes.sheets import HEADER_WITHIN, Cells, Rows, likeness_to_header
from whoknows.sources.skipped import Skipped
from whoknows.sources.values import MAX_POST_MB, too_long

SEPARATORS = ",\t;|"
LONGEST_HEADER = 2_000_000  # characters; a large company's Jira has thousands of custom fields

_ESCAPE = re.compile(r'\\(["\\])')
_DATE = re.compile(r"\d[-/.]\w+[-/.]\d|\d{10}")


class Delimited:
    """Finds the header, and with it the separator, as the line that names the most columns."""

    def __init__(
        self,
        name: str,
        lines: Iterator[str],
        quotes: str,
        count_known: Callable[[Cells], int],
        skipped: Skipped,
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_POST_MB * 10**6))
        self._name = name
        self._quoting: Any = csv.QUOTE_NONE if quotes == "none" else csv.QUOTE_MINIMAL
        if quotes == "backslash":  # the csv module would also drop the one in \N and C:\Users
            lines = (_ESCAPE.sub(lambda m: m[1].replace('"', '""'), line) for line in lines)
        head = list(islice(lines, HEADER_WITHIN))
        splits: list[tuple[int, str, list[str]]] = [
            (
                number,
                separator,
                next(self._reader([line[:LONGEST_HEADER]], separator, strict=False), []),
            )
            for number, line in enumerate(head or [""], 1)
            for separator in SEPARATORS
        ]
        self._header_line, self._separator, self.header = max(
            splits, key=lambda split: likeness_to_header(split[2], split[0], count_known)
        )
        for number in range(1, self._header_line):
            skipped.add("line above the header", f"{name}, line {number}")
        self._lines = chain(head[self._header_line :], lines)

    def rows(self) -> Rows:
        """Each row with the line it starts on. A row may lack its last cells."""
        lines: list[str] = []  # those of the row being read

        def noted(line: str) -> str:
            lines.append(line)
            return line

        number = self._header_line + 1
        try:
            for cells in self._reader(map(noted, self._lines), self._separator, strict=True):
                self._check(cells, lines, number)
                yield f"{self._name}, line {number}", cells
                number += len(lines)
                lines.clear()
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(f"{self._name}, line {number}") from None
            raise self._broken(number, "its quotes do not pair up") from None

    def _check(self, cells: list[str], lines: list[str], number: int) -> None:
        width = len(self.header)
        if (lines[1:] or len(cells) != width) and self._are_rows_unquoted(lines):
            raise self._broken(number, "a quote in it swallows the cells or rows that follow")
        is_cut_off = not lines[-1].endswith("\n") and any(self.header[len(cells) :])
        if (is_cut_off and any(map(str.strip, cells))) or any(map(str.strip, cells[width:])):
            raise self._broken(number, f"it has {len(cells)} cells, and the header has {width}")

    def _are_rows_unquoted(self, lines: list[str]) -> bool:
        """Whether each line would be a whole row if quotes were just text. Prose has commas too."""
        separators = len(self.header) - 1
        return (
            separators > 1
            and '"' in lines[0]
            and all(
                line.count(self._separator) == separators
                and (self._separator == "\t" or _DATE.search(line))
                for line in lines
                if not line.isspace()
            )
        )

    def _broken(self, line: int, why: str) -> WhoknowsError:
        return WhoknowsError(
            f"{self._name}, line {line}: the row is cut off or badly quoted; {why}. If the file "
            'quotes nothing, set source.quotes to none; if it writes a quote as \\", to backslash. '
            "Otherwise export it again, with text in double quotes and each quote inside doubled."
        )

    def _reader(self, lines: Iterable[str], separator: str, strict: bool) -> Any:
        return csv.reader(
            lines, delimiter=separator, quoting=self._quoting, skipinitialspace=True, strict=strict
        )
