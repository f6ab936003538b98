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
    return Address(address).send(title, text) is None


class Address:
    """One Apprise URL. Reusing it lets Apprise keep to the service's rate limit."""

    def __init__(self, address: str) -> None:
        import apprise  # slow to import

        with _unlogged():
            self._service: Any = apprise.Apprise.instantiate(address.strip())
        self._kind = type(self._service).__name__
        self._apprise = apprise.Apprise(self._service)
        service: Any = self._service
        if service is not None:
            service.overflow_mode = apprise.OverflowMode.SPLIT
            service.optional = False  # an optional service hides its failures
            service.socket_read_timeout = max(service.socket_read_timeout, TIMEOUT_SECONDS)
            service.socket_connect_timeout = max(service.socket_connect_timeout, TIMEOUT_SECONDS)
            if self._kind == "NotifyWorkflows":
                service.body_maxlen = TEAMS_CHARACTERS
            if self._kind == "NotifyEmail":
                self._mail_headers = {"Auto-Submitted": "auto-generated", **service.headers}

    @property
    def is_valid(self) -> bool:
        return self._service is not None

    @property
    def is_personal(self) -> bool:
        """Whether it is of a kind that goes to one reader. A chat's webhook goes to a room."""
        service = self._service
        if self._kind == "NotifyEmail":
            return len(service.targets) == 1 and not (service.cc or service.bcc)
        if self._kind == "NotifySlack":
            to_one_user = len(service.channels) == 1 and "@" in (service.channels[0] or "")
            return service.mode == "bot" and to_one_user
        return self._kind in ("NotifyJSON", "NotifyForm", "NotifyXML")

    def fits(self, title: str, text: str) -> bool:
        """Whether this surely goes as one message, however the service has it escaped."""
        whole = title + text
        escapes = 4 * len(re.findall(r"[&<>@\]]", whole)) + len(re.findall(r"[^\w ]|_", whole))
        if self._kind == "NotifyWorkflows":  # its links are written twice
            escapes += sum(len(link[0]) + 4 for link in _LINK.finditer(text))
        return len(whole) + escapes + 50 <= self._service.body_maxlen

    def send(self, title: str, text: str, unsubscribe: str | None = None) -> str | None:
        """Why the message did not go, or None if it did. A long one goes in parts.

        `unsubscribe` is a `mailto:` address, or a URL that takes the POST of RFC 8058.
        """
        if not self.is_valid:
            return "it is not an Apprise URL"
        if self._kind == "NotifyEmail":
            self._service.headers = self._mail_headers | _unsubscribe_headers(unsubscribe)
        # Apprise's own escaping for Teams would break every link.
        body_format = "markdown" if self._kind == "NotifyWorkflows" else "text"
        title, text = self._inert(" ".join(title.split()), text)
        with _unlogged() as lines:
            if self._apprise.notify(text, title, body_format=body_format):
                return None
        return _cause(" ".join(lines))

    def _inert(self, title: str, text: str) -> tuple[str, str]:
        """Apprise escapes for Slack, for mail and wherever it turns text into Markdown.

        That leaves Teams and Discord.
        """
        lines = text.splitlines()
        if self._kind == "NotifyWorkflows":
            return _inert_line(title, True), "\n\n".join(map(_card_line, filter(None, lines)))
        discord = self._kind == "NotifyDiscord"
        escape_text = discord and self._service.resolve_format("text") == "text"
        return _inert_line(title, discord), "\n".join(_inert_line(x, escape_text) for x in lines)


def _unsubscribe_headers(target: str | None) -> dict[str, str]:
    headers = {"List-Unsubscribe": f"<{target}>"} if target else {}
    if target and not target.startswith("mailto:"):
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return headers


def _inert_line(line: str, escape_markdown: bool) -> str:
    """A link alone on its line stays a working link."""
    line = _CONTROLS.sub(" ", line)
    if link := _LINK.fullmatch(line):
        return link[1] + quote(link[2] or "", safe="/?#&=%+,;:!$'")
    line = _OPENINGS.sub(rf"\g<0>{BREAK}", line)
    return _escaped(line) if escape_markdown else line


def _card_line(line: str) -> str:
    """A Teams card makes a link only of Markdown's own form."""
    inert = _inert_line(line, True)
    return f"[{_escaped(inert)}]({inert})" if _LINK.fullmatch(line) else inert


def _escaped(line: str) -> str:
    return _MARKDOWN.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", line)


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
