"""Zulip's messages: as zulip-archive or the API saves them, or in an organisation's export."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import polars as pl
from lxml import etree, html

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.filetypes.json_values import Record, objects, part, text, unwrapped
from whoknows.sources.exports.format import Format, Person, Post, is_named_as_bot
from whoknows.sources.exports.rows import IN_PRIVATE_CHANNEL

RESOLVED = "✔ "  # before the name of a topic

_INDEX = "stream_index.json"
_NO_TOPIC = {"", "(no topic)", "general chat", "stream events", "channel events"}
_TO_A_CHANNEL = "2"  # among the types of recipients
_FOLDER = re.compile(r"(\d+)-(.*)")  # a channel's id and name
# "Ann said:", above a quote.
_SAID = re.compile(r'<p><span class="user-mention silent"[^<]*</span> <a [^<]*</a>:</p>\s*<blockq')


class Channel(NamedTuple):
    id: str | None
    name: str | None


class Zulip(Format):
    """A topic's first message is its question, and the others are the replies."""

    name = "Zulip"
    filetype = "json"

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._topics: set[str] = set()
        # The public ones, by what a post's `category` holds until all files are read.
        self._channels: dict[str | None, Channel] = {}

    def recognises(self, file: PurePath, record: Any) -> bool:
        marks = {"zerver_message", "zerver_stream", "sender_full_name"}
        firsts = unwrapped(record, "messages")[:1]
        return file.name == _INDEX or any(isinstance(m, dict) and marks & m.keys() for m in firsts)

    def read(self, file: PurePath, record: Any) -> Iterator[Post | Person]:
        if part(record, "zerver_stream") is not None:
            yield from self._organisation(record)
        elif part(record, "zerver_message") is not None:
            for message in objects(record, "zerver_message"):
                sender = self._person(text(message, "sender"), None)
                yield self._post(message, sender, text(message, "recipient"), "")
        elif file.name != _INDEX:
            yield from (self._saved(file, message) for message in unwrapped(record, "messages"))

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A question's id is that of its message, which stays when the topic is renamed."""
        is_public = pl.col("category").is_in(list(self._channels)).fill_null(False)
        posts = posts.with_columns(
            left_out=pl.when(is_public).then("left_out").otherwise(pl.lit(IN_PRIVATE_CHANNEL))
        )

        def of_channel(part: str) -> pl.Expr:
            parts = {key: getattr(channel, part) for key, channel in self._channels.items()}
            return pl.col("category").replace_strict(parts, default=None, return_dtype=pl.String)

        written = pl.col("id").filter(pl.col("left_out").is_null()).cast(pl.Int64, strict=False)
        first = pl.coalesce(written.min().over("thread").cast(pl.String), "id")
        topic = pl.Series(map(_encoded, posts["title"]), dtype=pl.String)
        site = pl.lit(self.site, pl.String)
        return posts.with_columns(
            thread=first,
            closed=pl.col("closed").any().over("thread"),
            title=pl.col("title").str.strip_prefix(RESOLVED),
            category=of_channel("name"),
            tags=pl.concat_list(of_channel("name")).list.drop_nulls(),
            url=site + "/#narrow/stream/" + of_channel("id") + "/topic/" + topic + "/near/" + first,
        )

    def _organisation(self, realm: Record) -> Iterator[Person]:
        channels = {text(channel, "id"): channel for channel in objects(realm, "zerver_stream")}
        for recipient in objects(realm, "zerver_recipient"):
            channel = channels.get(text(recipient, "type_id"))
            if text(recipient, "type") == _TO_A_CHANNEL and part(channel, "invite_only") is False:
                known = Channel(text(channel, "id"), text(channel, "name"))
                self._channels[text(recipient, "id")] = known
        for table in ("zerver_userprofile", "zerver_userprofile_mirrordummy"):
            for user in objects(realm, table):
                is_bot = user.get("is_bot") is True
                if person := self._person(text(user, "id"), text(user, "full_name"), is_bot):
                    yield person
        for bot in objects(realm, "zerver_userprofile_crossrealm"):
            yield Person(text(bot, "id") or "", is_bot=True)

    def _saved(self, file: PurePath, message: Record) -> Post:
        channel = Channel(text(message, "stream_id"), text(message, "display_recipient"))
        of_folder, topic = _named_by(file)
        channel = of_folder if of_folder and not channel.name else channel
        key = None if text(message, "type") in ("private", "direct") else f"#{channel.id}"
        if key:
            self._channels[key] = channel
        author = self._person(text(message, "sender_id"), text(message, "sender_full_name"))
        return self._post(message, author, key, topic)

    def _post(
        self, message: Record, author: Person | None, channel: str | None, topic: str
    ) -> Post:
        if "subject" in message:
            topic = text(message, "subject") or ""
        name = topic.removeprefix(RESOLVED).strip().casefold()
        thread, body = f"{channel}/{name}", text(message, "rendered_content", "content")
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
            closed=topic.startswith(RESOLVED),
            left_out="message with no topic" if name in _NO_TOPIC else None,
        )

    def _person(self, id_: str | None, name: str | None, is_bot: bool = False) -> Person | None:
        """An archive has names and no ids. A mention is by the whole name."""
        if not (known_as := id_ or name):
            return None
        url = f"{self.site}/#user/{quote(id_)}" if self.site and id_ else None
        return Person(known_as, name, name, url, is_bot or is_named_as_bot(name))


@lru_cache(1)  # a file's messages come together
def _named_by(file: PurePath) -> tuple[Channel | None, str]:
    """zulip-archive names the folder for the channel, and the file for the topic."""
    folder = _FOLDER.fullmatch(file.parent.name)
    return Channel(folder[1], folder[2].replace("-", " ")) if folder else None, _decoded(file.stem)


@lru_cache(1)
def _encoded(name: str | None) -> str:
    """As in a URL, but with a dot for each per cent sign."""
    return quote(name or "", safe="").replace(".", "%2E").replace("%", ".")


def _decoded(name: str) -> str:
    return unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", name))


def _own_words(body: str, is_reply: bool) -> str:
    """Without what a reply quotes, and with each formula once, as its LaTeX."""
    has_quotes = is_reply and "<blockquote" in body
    if has_quotes or 'class="katex' in body:
        with suppress(etree.LxmlError, ValueError):  # lxml refuses control characters
            root = html.fragment_fromstring(_SAID.sub("<blockq", body), create_parent="div")
            for formula in root.find_class("katex"):
                latex = formula.findtext(".//annotation") or ""
                formula.clear(keep_tail=True)
                formula.text = latex
            for quoted in root.findall(".//blockquote") if has_quotes else ():
                quoted.drop_tree()
            return html.tostring(root, encoding="unicode")
    return body


FORMAT = Zulip
