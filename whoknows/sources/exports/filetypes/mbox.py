"""The mails in a mailbox."""

import re
from collections.abc import Iterator
from email import message_from_bytes
from email.message import Message

from whoknows.errors import WhoknowsError
from whoknows.sources.members import Member
from whoknows.sources.names import is_one_mail

MAX_MAIL_MB = 200  # with its attachments

# The standard library takes any line that starts with "From " for this one, and archives hold many.
_SEPARATOR = re.compile(rb"From [^\n]{0,300} \d\d?:\d\d(:\d\d)? ([\w+:-]+ )?\d{4}\b|From -?\s*$")


def starts_as_mailbox(start: bytes) -> bool:
    return bool(_SEPARATOR.match(start.removeprefix(b"\xef\xbb\xbf").lstrip()))


def mails(member: Member) -> Iterator[tuple[str, Message]]:
    for place, content in _split(member):
        try:
            yield place, message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())
        except RecursionError:
            raise WhoknowsError(
                f"{place}: the mail's parts are nested too deep. Remove it."
            ) from None


def _split(member: Member) -> Iterator[tuple[str, bytes]]:
    longest, has_many = MAX_MAIL_MB * 10**6, not is_one_mail(member.name)
    mail, place = bytearray(), f"{member.name}, line 1"
    for number, line in enumerate(iter(lambda: member.stream.readline(longest), b""), 1):
        if has_many and line.startswith(b"From ") and _SEPARATOR.match(line):
            if mail.strip():
                yield place, bytes(mail)
            mail, place = bytearray(), f"{member.name}, line {number}"
        mail += line
        if len(mail) > longest:
            raise WhoknowsError(
                f"{place}: a mail is over the limit of {MAX_MAIL_MB} MB. Remove it."
            )
    if mail.strip():
        yield place, bytes(mail)
