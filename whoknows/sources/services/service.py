"""Where a live service is, and how to be let in. Light enough for `locate`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Service:
    kind: str  # its name in `locate.SERVICES`
    name: str
    site_url: str
    api_url: str
    scope: Mapping[str, str] = field(default_factory=dict)  # the site, team, tag or category

    @property
    def identity(self) -> str:
        """Whose history this is, by whichever address it is reached."""
        scope = "".join(f" {name}={value}" for name, value in sorted(self.scope.items()))
        return f"{self.kind} {self.site_url.partition('://')[2]}{scope}"


def folder_name(*parts: str | None) -> str:
    """The parts that are given, as one name that is safe in a path."""
    joined = "-".join(filter(None, parts)).lower()
    return re.sub(r"[^\w.+-]+", "-", joined).strip(".-")[:120]


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""))


@dataclass(frozen=True)
class Access:
    """How to call a service. `headers` and `params` carry the secret."""

    secret: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    params: Mapping[str, str] = field(default_factory=dict, repr=False)
    interval: float = 0  # least seconds between calls
