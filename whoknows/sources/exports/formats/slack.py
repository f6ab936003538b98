"""A Slack export: a folder for each channel with a file for each day, and lists beside them."""

import html
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.filetypes.json_values import Record, objects, part, text, unwrapped
from whoknows.sources.exports.format import MENTION, Format, Person, Post, replaced
from whoknows.sources.exports.rows import BY_BOT
from whoknows.sources.links import Links
from whoknows.sources.posts import DELETED

LONGEST_TITLE = 150  # characters
GREETING_WORDS = 4  # a first line with fewer is seldom more than a greeting

_PRIVATE = "in a private channel or a direct message"
_LISTS_OF_CHANNELS = ("channels", "groups", "mpims", "dms")
_DIRECT_MESSAGES = r"^(D[A-Z0-9]{8,}|mpdm-.*)$"  # the names of their folders
_WRITTEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_USER = r"<@([A-Z0-9]+)(?:\|[^<>]*)?>"
_QUOTES = r"(?s)(?m:^)&gt;&gt;&gt;.*|(?m:^&gt;[^\n]*)"
_MARKUP = {
    r"<![^<>]*>": " ",  # @here, and groups
    r"<#[A-Z0-9]+\|?([^<>]*)>": "#${1}",
    r"<([a-z]+:[^<>|]*)\|([^<>]*)>": "${2}",
    r"<([a-z]+:[^<>|]*)>": "${1}",
    r"(^|\s)(?::[a-z0-9_+'-]*[a-z+][a-z0-9_+'-]*:)+": "${1}",  # emoji
}


class Slack(Format):
    """A message in a channel is a question, and the messages in its thread are the replies."""

    name = "Slack"
    filetype = "json"
    links = Links(person="/team/{id}")

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._public: dict[str, str] | None = None  # ids by name, if the export lists them
        self._private: set[str] = set()

    def recognises(self, file: PurePath, record: Any) -> bool:
        keys = record.keys() if isinstance(record, dict) else set()
        if file.stem in ("users", "org_users"):
            return "id" in keys and bool(
                keys & {"real_name", "profile"} and keys & {"is_bot", "team_id"}
            )
        if file.stem in _LISTS_OF_CHANNELS:
            is_id = re.fullmatch("[CDG][A-Z0-9]+", text(record, "id") or "")
            return bool(is_id and keys & {"created", "members", "is_private"})
        messages = unwrapped(record, "messages")[:1]
        return any(
            text(m, "ts") and (text(m, "type") == "message" or "subtype" in m) for m in messages
        )

    def read(self, file: PurePath, record: Any) -> Iterator[Post | Person]:
        if file.stem in ("users", "org_users"):
            yield from filter(None, [_person(text(record, "id"), record)])
        elif file.stem in _LISTS_OF_CHANNELS:
            self._list(record, is_public=file.stem == "channels")
        else:
            channel = file.parent.name if _DAY.fullmatch(file.stem) else file.stem
            yield from (_post(message, channel) for message in unwrapped(record, "messages"))

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """The lists may come after the messages. With them, only a listed channel is public."""
        channel, public = pl.col("category"), self._public
        is_private = channel.is_in(list(self._private)) | channel.str.contains(_DIRECT_MESSAGES)
        url = pl.lit(None, pl.String)
        if public is not None:
            is_private |= ~channel.is_in(list(public))
        if self.site:
            moment = pl.col("thread").str.extract(r"([\d.]+)$").str.replace(".", "", literal=True)
            url = f"{self.site}/archives/" + channel.replace(public or {}) + "/p" + moment
        title = replaced(
            pl.col("title"), {_USER: "", **_MARKUP, r"[*`]|^[\s,:]+": "", "[ \t]+": " "}
        )
        posts = posts.with_columns(
            # Not even its name is shown.
            pl.when(~is_private).then(pl.col("id", "thread", "place")),
            left_out=pl.when(is_private).then(pl.lit(_PRIVATE)).otherwise("left_out"),
            title=title,
            url=url,
        )
        return posts.with_columns(title=pl.Series(map(_title, posts["title"]), dtype=pl.String))

    def words(self, body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
        own = pl.when(is_reply).then(body.str.replace_all(_QUOTES, "")).otherwise(body)
        return replaced(own, {**_MARKUP, _USER: MENTION})

    def _list(self, channel: Any, is_public: bool) -> None:
        name = text(channel, "name", "id") or ""
        if is_public:
            self._public = self._public or {}
            self._public[name] = text(channel, "id") or name
        if not is_public or any(part(channel, mark) for mark in ("is_private", "is_im", "is_mpim")):
            self._private.add(name)


def _post(message: Record, channel: str) -> Post:
    moment, subtype = text(message, "ts"), text(message, "subtype")
    start = text(message, "thread_ts") or moment
    by_bot = subtype == "bot_message" or bool(
        part(message, "bot_id") and not part(message, "client_msg_id")
    )
    # Apps and forms put their text into attachments, and a file may come with none.
    extras = (text(item, "text", "title") for item in objects(message, "attachments", "files"))
    body = text(message, "text") or next(filter(None, extras), None)
    reasons = {
        DELETED: subtype == "tombstone" or part(message, "hidden"),
        "notice, such as of someone joining": subtype not in _WRITTEN,
        # What a form posts for someone is a question, if people reply to it.
        BY_BOT: by_bot and not (start == moment and part(message, "thread_ts")),
    }
    return Post(
        "question" if start == moment else "reply",
        start and f"{channel}-{start}",
        None
        if by_bot
        else _person(text(message, "user"), {"profile": part(message, "user_profile")}),
        moment,
        body,
        id=moment and f"{channel}-{moment}",
        updated=text(message, "edited.ts"),
        title=body[: 10 * LONGEST_TITLE] if body and start == moment else None,
        tags=[channel],
        category=channel,
        pinned=bool(part(message, "pinned_to")),
        left_out=next((reason for reason, holds in reasons.items() if holds), None),
    )


def _person(id_: str | None, user: Any) -> Person | None:
    name = text(user, "real_name", "profile.real_name", "profile.display_name")
    handle = text(user, "name", "profile.name")
    is_bot = part(user, "is_bot") is True or id_ == "USLACKBOT"
    return Person(id_, name, handle, None, is_bot) if id_ else None


def _title(opening: str | None) -> str | None:
    """A message has no title, so its first lines serve, up to the one that says something."""
    if not opening:
        return None
    title = ""
    for line in html.unescape(opening).splitlines():
        if len(title.split()) < GREETING_WORDS:
            title = f"{title} {line}".strip()
    if len(title) <= LONGEST_TITLE:
        return title
    return title[:LONGEST_TITLE].rsplit(" ", 1)[0] + "…"


FORMAT = Slack
