"""The signed links to people's own pages. Whoever holds one can act as that person, there only."""

import base64
import hmac
import json
import secrets
from datetime import datetime, timedelta
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.settings.digest import DigestSettings
from whoknows.storage.choices import Choices, choose, read_choices
from whoknows.storage.files import locked
from whoknows.storage.workspace import Home, Workspace

PATH = "/me/"
STOP = "/stop"  # after a link, where a mail program unsubscribes
KEY_BYTES = 32
SIGNATURE_DIGITS = 32  # hexadecimal, so that no link ends in a mark that a mail program would drop


class BadLink(WhoknowsError):
    """It is mistyped, expired or revoked."""


def link_for(home: Home, user_id: str, settings: DigestSettings, now: datetime) -> str:
    if not settings.page_url:
        raise WhoknowsError("Set digest.page_url to the address of `whoknows serve` first.")
    ends = int((now + timedelta(days=settings.link_days)).timestamp())
    claims = json.dumps([home.name, user_id, ends], separators=(",", ":"))
    payload = base64.urlsafe_b64encode(claims.encode()).decode().rstrip("=")
    signature = _signature(_key(home) or _new_key(home), payload, home, user_id)
    return f"{settings.page_url}{PATH}{payload}.{signature}"


def holder_of(workspace: Workspace, token: str, now: datetime) -> tuple[Home, str]:
    """The community and the user id of what follows `PATH` in a link."""
    payload, _, signature = token.partition(".")
    refusal = BadLink("This link is incomplete, or it has been cancelled. Use your latest message.")
    try:
        community, user_id, ends = json.loads(base64.urlsafe_b64decode(f"{payload}=="))
        home, user_id = workspace.home(community), str(user_id)
    except (ValueError, TypeError, RecursionError, WhoknowsError):
        raise refusal from None
    expected = (key := _key(home)) and _signature(key, payload, home, user_id)
    if not expected or not hmac.compare_digest(expected.encode(), signature.encode()):
        raise refusal
    if now.timestamp() > ends:
        raise BadLink(
            "This link has expired. Use your latest message, or ask the people who run this "
            "community for a new link."
        )
    return home, user_id


def revoke_links(home: Home, user_id: str) -> None:
    """All that this person has been sent stop working. Later messages carry good ones."""
    choose(home, user_id, revocations=_revocations(home, user_id) + 1)


def _signature(key: bytes, payload: str, home: Home, user_id: str) -> str:
    signed = f"{payload}.{_revocations(home, user_id)}".encode()
    return hmac.digest(key, signed, "sha256").hex()[:SIGNATURE_DIGITS]


def _revocations(home: Home, user_id: str) -> int:
    return read_choices(home).get(user_id, Choices()).revocations


def _key_file(home: Home) -> Path:
    return home.state / "links.key"


def _key(home: Home) -> bytes | None:
    key = _key_file(home).read_bytes() if _key_file(home).exists() else b""
    return key if len(key) == KEY_BYTES else None


def _new_key(home: Home) -> bytes:
    with locked(home.state / ".links.lock"):
        if not _key(home):
            _key_file(home).touch(0o600)
            _key_file(home).write_bytes(secrets.token_bytes(KEY_BYTES))
        return _key_file(home).read_bytes()
