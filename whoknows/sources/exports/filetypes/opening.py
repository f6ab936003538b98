"""A file's sheets, JSON values or mails, by its ending and its first bytes."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources import values
from whoknows.sources.exports.filetypes import mbox
from whoknows.sources.exports.filetypes.delimited import Delimited
from whoknows.sources.exports.filetypes.json_values import json_values
from whoknows.sources.exports.filetypes.sheets import filled_rows, workbook_sheets
from whoknows.sources.exports.format import Filetype
from whoknows.sources.members import Member
from whoknows.sources.names import SPREADSHEET, file_format, is_one_mail
from whoknows.sources.skipped import Skipped

MAX_WHOLE_MB = 250  # for a .json file or a workbook, which are read whole

CountKnown = Callable[[Sequence[str]], int]  # how many of these are names of columns that we know


@dataclass(frozen=True)
class Document:
    """A file, or one sheet of a workbook. It is valid until the next one is taken."""

    name: str
    filetype: Filetype
    records: Iterator[tuple[str, Any]]  # rows of cells, JSON values or mails, each with its place
    header: Sequence[str] = ()


def is_mail(member: Member) -> bool:
    named = file_format(member.name) in ("mbox", "mbx") or is_one_mail(member.name)
    return named or mbox.starts_as_mailbox(member.stream.peek(1000)[:1000])


def documents(
    member: Member, settings: SourceSettings, count_known: CountKnown, skipped: Skipped
) -> Iterator[Document]:
    name, form = member.name, file_format(member.name)
    start = member.stream.peek(1)[:1]
    if form and SPREADSHEET.search(f".{form}"):
        for sheet, header, rows in workbook_sheets(name, _whole(member), count_known, skipped):
            yield Document(sheet, "table", filled_rows(rows, header, skipped), header)
    elif is_mail(member):
        yield Document(name, "mail", mbox.mails(member))
    elif form == "json" or (start == b"[" and form in ("jsonl", "ndjson")):
        yield Document(name, "json", json_values(name, _whole_text(member)))
    elif form in ("jsonl", "ndjson") or start == b"{":
        yield Document(name, "json", json_values(name, _lines(member, "utf-8")))
    else:
        lines = _lines(member, settings.encoding)
        file = Delimited(name, lines, settings.quotes, count_known, skipped)
        yield Document(name, "table", filled_rows(file.rows(), file.header, skipped), file.header)


def _lines(member: Member, encoding: str) -> Iterator[str]:
    longest = 2 * values.MAX_POST_MB * 10**6  # with room for escapes and the other cells
    text = io.TextIOWrapper(member.stream, "utf-8-sig" if encoding == "utf-8" else encoding)
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
            if len(line) == longest:
                raise values.too_long(f"{member.name}, line {number}")
            if number == 1 and "\0" in line:  # UTF-16 can pass for UTF-8
                raise UnicodeError
            yield line
    except UnicodeError:
        raise _not_text(member, encoding) from None


def _whole(member: Member) -> bytes:
    content = io.BytesIO()
    while piece := member.stream.read(10**6):
        content.write(piece)
        if content.tell() > MAX_WHOLE_MB * 10**6:
            raise WhoknowsError(
                f"{member.name} is over the limit of {MAX_WHOLE_MB} MB for a file that is read "
                "whole. Save it in parts, or as CSV or JSON Lines (.jsonl), which have no limit."
            )
    return content.getvalue()


def _whole_text(member: Member) -> list[str]:
    try:
        return [_whole(member).decode("utf-8-sig")]
    except UnicodeError:
        raise _not_text(member, "utf-8") from None


def _not_text(member: Member, encoding: str) -> WhoknowsError:
    return WhoknowsError(
        f"{member.name} is not {encoding} text. Save it as UTF-8 or, if it is a CSV file, set "
        "source.encoding, for example to cp1252 or utf-16."
    )
