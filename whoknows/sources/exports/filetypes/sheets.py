"""Rows of cells under a header, and the sheets of a workbook as such rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from whoknows.errors import WhoknowsError
from whoknows.sources.skipped import Skipped

HEADER_WITHIN = 30  # rows

Cells = Sequence[str]
Rows = Iterator[tuple[str, Cells]]  # each with its place


def likeness_to_header(
    cells: Cells, number: int, count_known: Callable[[Cells], int]
) -> tuple[int, ...]:
    """The header names the most columns. Where no row names two, it is the first wide row."""
    known, filled = count_known(cells), sum(map(bool, cells))
    return known * (known > 1), min(filled, 3), -number, filled


def filled_rows(rows: Iterable[tuple[str, Cells]], header: Cells, skipped: Skipped) -> Rows:
    for place, cells in rows:
        if not any(map(str.strip, cells)):
            skipped.add("empty row", place)
        elif cells == header:
            skipped.add("repeated header", place)
        else:
            yield place, cells


def workbook_sheets(
    name: str, content: bytes, count_known: Callable[[Cells], int], skipped: Skipped
) -> Iterator[tuple[str, Cells, Rows]]:
    """The name, header and rows of each sheet that is not empty or hidden."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        for title in book.sheet_names:
            # Without skip_rows=0, empty rows at the top would shift the rows' numbers.
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            sheet_name = f"{name}/{title}" if book.sheet_names[1:] else name
            if sheet.visible != "visible":
                skipped.add("hidden sheet", sheet_name)
                continue
            cells = sheet.to_polars().fill_null("")
            if head := cells.head(HEADER_WITHIN).rows():
                top = max(
                    range(len(head)), key=lambda n: likeness_to_header(head[n], n, count_known)
                )
                for number in range(1, top + 1):
                    skipped.add("line above the header", f"{sheet_name}, row {number}")
                below = enumerate(cells[top + 1 :].iter_rows(), top + 2)
                yield sheet_name, head[top], ((f"{sheet_name}, row {n}", row) for n, row in below)
    except fastexcel.FastExcelError as error:
        raise WhoknowsError(
            f"{name} is cut off, damaged, locked with a password or not a workbook "
            f"({str(error).splitlines()[0][:120]}). Save it again, or save its sheets as CSV."
        ) from None
