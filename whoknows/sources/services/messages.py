"""What whoknows posts to a service, as Markdown in which a community's words stay words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

# Every post starts with this line, by which any reader knows it. It counts only at the very
# start, so it can hide no post but the one whose author put it there: not one that quotes it.
SIGNATURE = "Automatic message from whoknows."
OWN_POST = "post by whoknows"
OWN_POST_PATTERN = rf"^(<p( [^<>]*)?>)?{re.escape(SIGNATURE)}(</p>|\r?\n|$)"  # HTML or Markdown

_BREAK = "\u200b"  # unseen by readers, but it ends a word for a parser
# Mentions, issue numbers, emoji, formulas, bare links and bots' commands are found in the rendered
# text, where escaping does not stop them.
_TRIGGER = re.compile(r"[@#:$](?=\S)|\.(?=\w)|gh-(?=\d)|^/|(?<=\s)/", re.I)
_PUNCTUATION = re.compile(r"""[!-&*+\-.:<=>\[-`{-~]|(?<=\d)\)""")
_DIRECTION_MARKS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


@dataclass(frozen=True)
class Link:
    text: str
    url: str


@dataclass(frozen=True)
class Message:
    """Every string in it is plain text, whoever wrote it."""

    user_id: str  # the recipient's `id` and `handle` in the table of people
    handle: str
    paragraphs: Sequence[Sequence[str | Link]]  # the parts of each are joined by spaces
    subject: str = ""  # of a private message
    question_id: str = ""  # the thread in which a mention is made


def is_own_post(body: str | None) -> bool:
    return bool(body and re.match(OWN_POST_PATTERN, body))


def markdown(message: Message, mention: bool = False) -> str:
    paragraphs = [" ".join(filter(None, map(_part, parts))) for parts in message.paragraphs]
    greeting = [f"@{message.handle}"] if mention else []
    return "\n\n".join([SIGNATURE, *greeting, *filter(None, paragraphs)])


def one_line(text: str) -> str:
    """Without control characters, or marks that would turn the text around them backwards."""
    return " ".join("".join(" " if _is_control(c) else c for c in text).split())


def _part(part: str | Link) -> str:
    if isinstance(part, str):
        broken = _TRIGGER.sub(rf"\g<0>{_BREAK}", one_line(part))
        return _PUNCTUATION.sub(r"\\\g<0>", broken)
    if not re.match(r"https?://", part.url, re.I):
        return _part(part.text)
    url = quote(part.url, safe="/:?#&=%+,;@!~", errors="replace").replace("&", r"\&")
    return f"[{_part(part.text) or _part(part.url)}]({url})"


def _is_control(character: str) -> bool:
    is_mark = unicodedata.bidirectional(character) in _DIRECTION_MARKS
    return is_mark or unicodedata.category(character) in ("Cc", "Cs")
