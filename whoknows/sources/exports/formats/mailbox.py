"""Mail: a list's archive, or the mailbox of a shared address."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parseaddr, parsedate_to_datetime
from pathlib import PurePath

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.format import Format, Person, Post, is_named_as_bot
from whoknows.sources.exports.formats import mail_text
from whoknows.sources.exports.formats.mail_threads import REPLY_MARK, Mail, question_ids
from whoknows.sources.exports.rows import BY_BOT, PRIVATE
from whoknows.sources.links import Links
from whoknows.sources.posts import DELETED

_MESSAGE_ID = re.compile(r"<([^<>]+)>")
_PIPERMAIL_SENDER = re.compile(r"([^<>()\"]+?) (?:at|en|@end\|ng \|rom) (\S+)\s*(?:\((.*)\))?")
_THROUGH_LIST = re.compile(r"""^['"]?(.+?)['"]? via .+""")  # when the list sends as itself
_AUTOMATIC_SUBJECT = re.compile(
    r"(?i)(automatic reply|auto-?reply|out of (the )?office|undeliverable)\b"
)
_MACHINE = re.compile(r"(mailer-daemon|postmaster|no-?reply|.*-(bounces|request))@")
_TAG = r"\[[^\[\]]*\]"


class Mailbox(Format):
    """The mail that starts a thread is its question, and the others are the replies."""

    name = "mailbox"
    filetype = "mail"
    links = Links("/{id}")  # as public-inbox has them

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._mails: list[Mail] = []  # row for row with the posts
        self._tags: Counter[str] = Counter()

    def recognises(self, file: PurePath, record: Message) -> bool:
        return True

    def read(self, file: PurePath, record: Message) -> Iterator[Post]:
        encoding = self.settings.encoding
        headers = {n.lower(): _header(v, encoding) for n, v in reversed(list(record.raw_items()))}
        subject, sent = headers.get("subject", ""), _time(headers, record.get_unixfrom())
        author, body = _sender(headers), mail_text.body_of(record, encoding)
        own = re.sub(r"[<>\s]", "", headers.get("message-id", ""))
        own = (
            own or f"{sent:%Y%m%d%H%M%S}-{len(body)}" if sent else own or f"mail-{len(self._mails)}"
        )
        above = _MESSAGE_ID.findall(headers.get("references", ""))
        above += _MESSAGE_ID.findall(headers.get("in-reply-to", ""))[:1]
        mail = Mail(
            own, [id_.replace(" ", "") for id_ in above], subject, sent, mail_text.quotes(body)
        )
        self._mails.append(mail)
        self._tags.update(set(re.findall(_TAG, subject)))
        archived = re.search(r"https?://[^\s<>]+", headers.get("archived-at", ""))
        listed = re.search(r"<([^<>.]+)[^<>]*>", headers.get("list-id", ""))
        yield Post(
            "reply",
            own,
            author,
            sent.isoformat() if sent else None,
            body,
            id=own,
            title=subject,
            category=listed and listed[1],
            url=archived and archived[0],
            left_out=_unfit(headers),
        )

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        # A tag that most subjects have is the list's name.
        names = [tag for tag, count in self._tags.items() if 2 * count > len(posts)]
        noise = "|".join([*map(re.escape, names), r"(?i:\[(external|ext|forged|spam)\]:?)"])
        titles = (" ".join(re.sub(noise, "", mail.subject).split()) for mail in self._mails)
        posts = posts.with_columns(
            thread=pl.Series(question_ids(self._mails), dtype=pl.String),
            title=pl.Series(titles, dtype=pl.String).str.replace(f"^({REPLY_MARK})+", ""),
        )
        # Among the mails of a list, one that did not come through it was sent to one person.
        through_list = pl.col("category").is_not_null()
        is_direct = ~through_list & (through_list.mean() > 0.5)
        return posts.with_columns(
            pl.col("category").fill_null(pl.lit(names[0][1:-1] if names else None, pl.String)),
            pl.col("left_out").fill_null(
                pl.when(is_direct).then(pl.lit("mail that is not the list's"))
            ),
            kind=pl.when(pl.col("thread") == pl.col("id"))
            .then(pl.lit("question"))
            .otherwise("kind"),
        )

    def words(self, body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
        return mail_text.own_words(body, is_reply)


def _header(raw: str, encoding: str) -> str:
    value = " ".join(raw.encode("ascii", "surrogateescape").decode(encoding, "replace").split())
    if "=?" not in value:
        return value
    try:
        parts = decode_header(value)
    except HeaderParseError:
        return value
    return "".join(
        part if isinstance(part, str) else mail_text.decoded(part, charset or "raw-unicode-escape")
        for part, charset in parts
    )


def _time(headers: dict[str, str], envelope: str | None) -> datetime | None:
    """By the sender's clock, or else by the line that starts the mail in a mailbox."""
    for written in (headers.get("date", ""), (envelope or "").strip()[-24:]):
        with suppress(ValueError, OverflowError):
            time = parsedate_to_datetime(written)
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    return None


def _address(sender: str) -> tuple[str, str]:
    """The name and the address. Pipermail writes `ann at example.org (Ann Lee)`."""
    if hidden := _PIPERMAIL_SENDER.fullmatch(sender):
        return hidden[3] or "", f"{hidden[1]}@{hidden[2]}".lower()
    if bracketed := re.fullmatch(r"(.*)<([^<>]+)>", sender):  # a decoded name may hold a comma
        return bracketed[1].strip(" \"'"), bracketed[2].replace(" at ", "@").strip().lower()
    name, address = parseaddr(sender)
    return name, address.lower() if "@" in address else sender.lower()


def _sender(headers: dict[str, str]) -> Person | None:
    name, address = _address(headers.get("from", ""))
    if through_list := _THROUGH_LIST.fullmatch(name):
        name = through_list[1]
        others = (headers.get(h, "") for h in ("x-original-sender", "x-original-from", "reply-to"))
        own = (a for _, a in map(_address, others) if "@" in a and a != address)
        address = next(own, name)
    is_bot = bool(_MACHINE.match(address)) or is_named_as_bot(name)
    return Person(address, name or None, is_bot=is_bot) if address else None


def _unfit(headers: dict[str, str]) -> str | None:
    labels = set(headers.get("x-gmail-labels", "").split(","))
    is_private = headers.get("sensitivity", "normal").lower() != "normal"
    is_automatic = headers.get("auto-submitted", "no").lower().startswith("auto-replied")
    subject = re.sub(_TAG, "", headers.get("subject", "")).strip()
    reasons = {
        PRIVATE: is_private or headers.get("x-no-archive", "").lower() == "yes",
        DELETED: labels & {"Spam", "Trash", "Draft", "Drafts"},
        BY_BOT: is_automatic or "x-autoreply" in headers or _AUTOMATIC_SUBJECT.match(subject),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


FORMAT = Mailbox
