"""A Slack export: a folder for each channel with a file for each day, and lists beside them."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import polars as pl

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.filetypes.json_values import Record, objects, part, text, unwrapped
from whoknows.sources.exports.format import MENTION, Format, Person, Post, replaced
from whoknows.sources.exports.rows import BY_BOT, IN_PRIVATE_CHANNEL
from whoknows.sources.links import Links
from whoknows.sources.posts import DELETED

LONGEST_TITLE = 150  # characters
GREETING_WORDS = 4  # a first line with fewer is seldom more than a greeting

_LISTS_OF_CHANNELS = ("channels", "groups", "mpims", "dms")
_DIRECT_MESSAGES = r"^(D[A-Z0-9]{8,}|mpdm-.*)$"  # the names of their folders
_WRITTEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message", "bot_message")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{10}\.\d{6}")  # a message's time, and its id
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
        return any(_MOMENT.fullmatch(text(m, "ts") or "") and "text" in m for m in messages)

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
        if posts.filter(kind="answer").is_empty():
            self.notes["Only replies in a thread are answers, and no message here has any."] = None
        channel, public = pl.col("category"), self._public
        is_private = channel.is_in(list(self._private)) | channel.str.contains(_DIRECT_MESSAGES)
        url = pl.lit(None, pl.String)
        if public is not None:
            is_private |= ~channel.is_in(list(public))
        if self.site:
            moment = pl.col("thread").str.extract(r"([\d.]+)$").str.replace(".", "", literal=True)
            url = f"{self.site}/archives/" + channel.replace(public or {}) + "/p" + moment
        return posts.with_columns(
            # Not even its name is shown.
            pl.when(~is_private).then(pl.col("id", "thread", "place")),
            left_out=pl.when(is_private).then(pl.lit(IN_PRIVATE_CHANNEL)).otherwise("left_out"),
            title=_title(pl.col("title")),
            url=url,
        )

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
        title=_opening(body) if body and start == moment else None,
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


def _opening(body: str) -> str:
    """A message has no title, so its first lines serve, up to the one that says something."""
    opening = ""
    for line in body[: 10 * LONGEST_TITLE].splitlines():
        if len(re.sub(_USER, "", opening).split()) < GREETING_WORDS:
            opening += f" {line}"
    return opening


def _title(opening: pl.Expr) -> pl.Expr:
    plain = replaced(opening, {_USER: "", **_MARKUP, r"[*`]|^[\s,:]+": "", " +": " "})
    plain = plain.str.replace_many({"&lt;": "<", "&gt;": ">", "&amp;": "&"}).str.strip_chars()
    cut = plain.str.head(LONGEST_TITLE).str.replace(r" \S*$", "") + "…"
    return pl.when(plain.str.len_chars() > LONGEST_TITLE).then(cut).otherwise(plain)


FORMAT = Slack
