"""Zulip's messages: as zulip-archive or the API saves them, or in an organisation's export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any
from urllib.parse import quote, unquote

import polars as pl
from lxml import etree, html

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.filetypes.json_values import Record, objects, part, text, unwrapped
from whoknows.sources.exports.format import Format, Person, Post, is_named_as_bot

RESOLVED = "✔ "  # before the name of a topic

_PRIVATE = "in a private channel or a direct message"
_NO_TOPIC = {"", "(no topic)", "general chat", "stream events", "channel events"}
_TO_A_CHANNEL = "2"  # among the types of recipients
_SAID = re.compile(
    r"<p><span class=\"user-mention silent\"[^<]*</span> <a [^<]*</a>:</p>\s*(?=<blockq)"
)


class Zulip(Format):
    """A topic's first message is its question, and the others are the replies."""

    name = "Zulip"
    filetype = "json"

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._topics: set[str] = set()
        # From an organisation's export, by the id of the recipient that its messages name.
        self._public: dict[str | None, tuple[str, str]] = {}

    def recognises(self, file: PurePath, record: Any) -> bool:
        if isinstance(record, dict) and record.keys() & {"zerver_message", "zerver_stream"}:
            return True
        is_index = file.name == "stream_index.json"
        return is_index or any(
            text(m, "sender_full_name") for m in unwrapped(record, "messages")[:1]
        )

    def read(self, file: PurePath, record: Any) -> Iterator[Post | Person]:
        if part(record, "zerver_stream") is not None:
            yield from self._organisation(record)
        elif part(record, "zerver_message") is not None:
            for message in objects(record, "zerver_message"):
                sender = text(message, "sender")
                author = Person(sender) if sender else None
                yield self._post(message, author, f"{text(message, 'recipient')}", "", None)
        elif file.name != "stream_index.json":
            yield from (self._saved(file, message) for message in unwrapped(record, "messages"))

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A question's id is that of its message, which stays when the topic is renamed."""
        place, channel = pl.col("url"), pl.col("category")  # of an export, both are the recipient
        is_exported = place == channel
        names = {recipient: name for recipient, (_, name) in self._public.items()}
        places = {recipient: at for recipient, (at, _) in self._public.items()}
        is_private = is_exported & ~channel.is_in(list(self._public))
        posts = posts.with_columns(
            left_out=pl.when(is_private).then(pl.lit(_PRIVATE)).otherwise("left_out"),
            category=pl.when(is_exported).then(channel.replace(names)).otherwise(channel),
            url=pl.when(is_exported).then(place.replace(places)).otherwise(place),
        )
        written = pl.col("id").filter(pl.col("left_out").is_null()).cast(pl.Int64, strict=False)
        first = pl.coalesce(written.min().over("thread").cast(pl.String), "id")
        topic = pl.Series(map(_encoded, posts["title"]), dtype=pl.String)
        url = f"{self.site}/#narrow/stream/" + place + "/topic/" + topic + "/near/" + first
        return posts.with_columns(
            thread=first,
            closed=pl.col("closed").any().over("thread"),
            title=pl.col("title").str.strip_prefix(RESOLVED),
            tags=pl.concat_list(channel),
            url=url if self.site else pl.lit(None, pl.String),
        )

    def _organisation(self, realm: Record) -> Iterator[Person]:
        channels = {text(c, "id"): c for c in objects(realm, "zerver_stream")}
        for recipient in objects(realm, "zerver_recipient"):
            channel = channels.get(text(recipient, "type_id"))
            if text(recipient, "type") == _TO_A_CHANNEL and part(channel, "invite_only") is False:
                name = text(channel, "name") or ""
                self._public[text(recipient, "id")] = _place(text(channel, "id"), name), name
        for table in ("zerver_userprofile", "zerver_userprofile_mirrordummy"):
            for user in objects(realm, table):
                yield from filter(
                    None, [self._person(text(user, "id"), text(user, "full_name"), user)]
                )
        for bot in objects(realm, "zerver_userprofile_crossrealm"):
            yield Person(text(bot, "id") or "", is_bot=True)

    def _saved(self, file: PurePath, message: Record) -> Post:
        """zulip-archive names the folder for the channel, and the file for the topic."""
        author = self._person(text(message, "sender_id"), text(message, "sender_full_name"), {})
        if channel := text(message, "display_recipient"):
            place = _place(text(message, "stream_id"), channel)
        else:
            place = file.parent.name
            channel = re.sub(r"^\d+-", "", place).replace("-", " ")
        topic = unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", file.name.removesuffix(".json")))
        is_direct = text(message, "type") in ("private", "direct")
        return self._post(
            message, author, channel, topic, place + "-", _PRIVATE * is_direct or None
        )

    def _post(
        self,
        message: Record,
        author: Person | None,
        channel: str,
        topic: str,
        place: str | None,
        left_out: str | None = None,
    ) -> Post:
        topic = text(message, "subject") or "" if "subject" in message else topic
        name = topic.removeprefix(RESOLVED).strip().casefold()
        thread, body = f"{place or channel}/{name}", text(message, "rendered_content", "content")
        is_reply = thread in self._topics
        if not (author and author.is_bot):
            self._topics.add(thread)
        return Post(
            "message",
            thread,
            author,
            text(message, "timestamp", "date_sent", "pub_date"),
            body and _own_words(body, is_reply),
            id=text(message, "id"),
            updated=text(message, "last_edit_timestamp", "last_edit_time"),
            title=topic,
            category=channel,
            url=place or channel,
            closed=topic.startswith(RESOLVED),
            left_out=left_out or ("message with no topic" if name in _NO_TOPIC else None),
        )

    def _person(self, id_: str | None, name: str | None, user: Record) -> Person | None:
        """An archive has names and no ids. A mention is by the whole name."""
        if not (known_as := id_ or name):
            return None
        url = f"{self.site}/#user/{quote(id_)}" if self.site and id_ else None
        return Person(
            known_as, name, name, url, user.get("is_bot") is True or is_named_as_bot(name)
        )


def _place(channel_id: str | None, name: str) -> str:
    return f"{channel_id}-{_encoded(name.replace(' ', '-'))}"


def _encoded(name: str | None) -> str:
    return quote(name or "", safe="").replace(".", "%2E").replace("%", ".")


def _own_words(body: str, is_reply: bool) -> str:
    """Without what a reply quotes, and with each formula once, as its LaTeX."""
    has_quotes = is_reply and "<blockquote" in body
    if has_quotes or 'class="katex' in body:
        with suppress(etree.LxmlError, ValueError):  # lxml refuses control characters
            root = html.fragment_fromstring(_SAID.sub("", body), create_parent="div")
            for formula in root.find_class("katex"):
                latex = formula.findtext(".//annotation") or ""
                formula.clear(keep_tail=True)
                formula.text = latex
            for quoted in root.findall(".//blockquote") if has_quotes else ():
                quoted.drop_tree()
            return (
                html.tostring(root, encoding="unicode").removeprefix("<div>").removesuffix("</div>")
            )
    return body


FORMAT = Zulip
