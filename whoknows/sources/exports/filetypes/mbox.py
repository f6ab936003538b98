"""The mails in a mailbox."""

import codecs
import io
import re
from collections.abc import Iterator
from email import message_from_string
from email.message import Message

from whoknows.errors import WhoknowsError
from whoknows.sources.members import Member
from whoknows.sources.names import is_one_mail

MAX_MAIL_MB = 200  # with its attachments

# The standard library takes any line that starts with "From " for this one, and archives hold many.
_SEPARATOR = re.compile(r"From [^\n]{0,300} \d\d?:\d\d(:\d\d)? ([\w+:-]+ )?\d{4}\b|From -?\s*$")
# Each mail names its own encoding. Until then, its bytes pass through this one unchanged.
_BYTES = {"encoding": "ascii", "errors": "surrogateescape"}
_BYTE_ORDER_MARK = codecs.BOM_UTF8.decode(**_BYTES)


def starts_as_mailbox(start: bytes) -> bool:
    return bool(_SEPARATOR.match(_trimmed(start.decode(**_BYTES))))


def mails(member: Member) -> Iterator[tuple[str, Message]]:
    for place, lines in _split(member):
        try:
            if content := _trimmed("".join(lines)):
                yield place, message_from_string(content)
        except RecursionError:
            raise WhoknowsError(f"{place}: the mail's parts nest too deep. Remove it.") from None


def _trimmed(text: str) -> str:
    return text.removeprefix(_BYTE_ORDER_MARK).lstrip()


def _split(member: Member) -> Iterator[tuple[str, list[str]]]:
    longest, has_many = MAX_MAIL_MB * 10**6, not is_one_mail(member.name)
    text = io.TextIOWrapper(member.stream, _BYTES["encoding"], _BYTES["errors"])
    lines: list[str] = []
    place, size = f"{member.name}, line 1", 0
    for number, line in enumerate(iter(lambda: text.readline(longest), ""), 1):
        if has_many and line.startswith("From ") and _SEPARATOR.match(line):
            yield place, lines
            lines, place, size = [], f"{member.name}, line {number}", 0
        lines.append(line)
        size += len(line)
        if size > longest:
            raise WhoknowsError(
                f"{place}: a mail is over the limit of {MAX_MAIL_MB} MB. Remove it."
            )
    yield place, lines
