"""Sending plain text through Apprise, so that it stays plain text on arrival."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

BREAK = "\u200b"  # unseen by readers, but it ends a mention or a tag for a parser
TEAMS_CHARACTERS = 4000  # a card holds 28 KB, and JSON takes 6 bytes for a non-ASCII letter
# Apprise's own 4 seconds would count a slow service's message as failed, and so send it twice.
TIMEOUT_SECONDS = 60

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Mentions, tags, link labels and the date functions of a Teams card.
_OPENINGS = re.compile(r"[@<](?=\S)|\](?=[(\[:])|\{(?=\{)")
_MARKDOWN = re.compile(r"[\\*_~`|\[\]]|^\s*[#>-]")
_LINK = re.compile(r"(?i)(https?://[^/\s@<>*`|()]+)(/\S*)?")


def send(address: str, title: str, text: str) -> bool:
    """True if the service at this Apprise URL took the message."""
    return Channel(address).send(title, text) is None


class Channel:
    """One address. Reusing it lets Apprise keep to the service's rate limit."""

    def __init__(self, address: str) -> None:
        import apprise  # slow to import

        with _unlogged():
            self._service: Any = apprise.Apprise.instantiate(address.strip())
        self._kind = type(self._service).__name__
        self._apprise = apprise.Apprise(self._service)
        if (service := self._service) is not None:
            service.overflow_mode = apprise.OverflowMode.SPLIT
            service.optional = False  # an optional service hides its failures
            service.socket_read_timeout = max(service.socket_read_timeout, TIMEOUT_SECONDS)
            service.socket_connect_timeout = max(service.socket_connect_timeout, TIMEOUT_SECONDS)
            if self._kind == "NotifyWorkflows":
                service.body_maxlen = TEAMS_CHARACTERS

    @property
    def is_valid(self) -> bool:
        return self._service is not None

    def fits(self, title: str, text: str) -> bool:
        """Whether this surely goes as one message, however the service has it escaped."""
        whole = title + text
        escapes = 4 * len(re.findall(r"[&<>@\]]", whole)) + len(re.findall(r"[^\w ]|_", whole))
        return len(whole) + escapes + 50 <= self._service.body_maxlen

    def send(self, title: str, text: str) -> str | None:
        """Why the message did not go, or None if it did. A long one goes in parts."""
        if not self.is_valid:
            return "it is not an Apprise URL"
        title, text = self._inert(" ".join(title.split()), text)
        with _unlogged() as lines:
            if self._apprise.notify(text, title, body_format="text"):
                return None
        return _cause(" ".join(lines))

    def _inert(self, title: str, text: str) -> tuple[str, str]:
        """Apprise escapes for Slack, for mail and wherever it sends a body as Markdown.

        That leaves the title on Teams, and everything on Discord.
        """
        discord, teams = self._kind == "NotifyDiscord", self._kind == "NotifyWorkflows"
        escape_text = discord and self._service.resolve_format("text") == "text"
        lines = [_inert_line(line, escape_text) for line in text.splitlines()]
        joined = "\n\n".join(filter(None, lines)) if teams else "\n".join(lines)
        return _inert_line(title, discord or teams), joined


def _inert_line(line: str, escape_markdown: bool) -> str:
    """A link alone on its line stays a working link."""
    line = _CONTROLS.sub(" ", line)
    if link := _LINK.fullmatch(line):
        return link[1] + quote(link[2] or "", safe="/?#&=%+,;:!$'")
    line = _OPENINGS.sub(rf"\g<0>{BREAK}", line)
    if escape_markdown:
        return _MARKDOWN.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", line)
    return line


def _cause(logged: str) -> str:
    """What Apprise logged of a failure, in words that cannot hold the address."""
    if statuses := re.findall(r"error=([3-5]\d\d)\b", logged):
        return f"the service answered {statuses[-1]}"
    if "Connection error" in logged:
        return "the connection or the login failed"
    return "the service did not take it"


@contextmanager
def _unlogged() -> Iterator[list[str]]:
    """Collect the libraries' log lines in place of logging them: they can hold the address."""
    lines: list[str] = []

    def withhold(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            lines.append(record.getMessage())
        return False

    names = "apprise", "urllib3.connection", "urllib3.connectionpool"
    loggers = [logging.getLogger(name) for name in names]
    for logger in loggers:
        logger.addFilter(withhold)
    try:
        yield lines
    finally:
        for logger in loggers:
            logger.removeFilter(withhold)
