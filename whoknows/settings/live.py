"""How dumps are downloaded and live services are read."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field

from whoknows.settings.section import Section

LATEST = "latest"
_SECRET_NAME = re.compile(
    r"key|token|secret|signature|passw|credential|session|jwt|^(sig|auth|authorization|code)$", re.I
)


def carries_secret(url: str) -> bool:
    """Whether a URL holds a password, a key or a signature."""
    parts = urlsplit(url)
    names = [name for name, _ in parse_qsl(f"{parts.query}&{parts.fragment}")]
    return "@" in parts.netloc or any(map(_SECRET_NAME.search, names))


def _plain_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with https:// or http://")
    if carries_secret(url):
        raise ValueError("must hold no password or token: those come from the environment")
    return url.rstrip("/")


Address = Annotated[str, AfterValidator(_plain_address)]


class LiveSettings(Section):
    dump: str = Field(
        LATEST,
        pattern=r"^\w[\w.-]*$",
        description="The archive.org item in which a site name is looked up. `latest` is the "
        "newest quarterly copy, such as `stackexchange_20260930`. `stackexchange` is the last "
        "official one, of April 2024.",
    )
    mirror: Address = Field(
        "https://archive.org", description="The host of the dumps, laid out as archive.org is."
    )
    top_up: bool | Address = Field(
        False,
        description="Add to a dump what the Stack Exchange API shows since: `true`, or the URL "
        "of the site or of its API.",
    )
    service: str | None = Field(
        None,
        description="The kind of service at the source's URL, where the URL does not tell: "
        "`stackexchange`, `teams`, `github` or `discourse`.",
    )
    api_url: Address | None = Field(
        None, description="An address to call in place of the service's own API, such as a proxy."
    )
    recheck_days: float = Field(
        7,
        ge=0,
        description="The days over which a service's whole history is listed again, a share in "
        "each read, to find deletions and accepted answers in old threads. 0 lists all of it in "
        "every read.",
    )
    restricted_categories: tuple[int, ...] = Field(
        (),
        description="The numbers of restricted Discourse categories to read all the same. Their "
        "titles are then shown and sent like any other.",
    )
    max_wait_seconds: float = Field(
        900,
        ge=0,
        le=86_400,
        description="The longest wait for a rate limit. A longer one stops the run, and the "
        "next run resumes.",
    )
