"""The names and hosts of the Stack Exchange network's sites."""

import re

_NETWORK = ".stackexchange.com"
_OWN_DOMAINS = {
    "stackoverflow": "com",
    "serverfault": "com",
    "superuser": "com",
    "askubuntu": "com",
    "stackapps": "com",
    "mathoverflow": "net",
}
_DOMAINS = "|".join(
    ["stackexchange\\.com", *(f"{name}\\.{ending}" for name, ending in _OWN_DOMAINS.items())]
)
_HOST = re.compile(rf"([a-z0-9-]+\.)*({_DOMAINS})")
_SHORT_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,62}(\.meta)?")
# Dumps keep the name that a site had before it was renamed.
_FORMER_NAMES = {
    "alcohol": "beer",
    "communitybuilding": "moderators",
    "medicalsciences": "health",
    "psychology": "cogsci",
    "video": "avp",
    "writing": "writers",
}


def is_site_host(host: str) -> bool:
    return bool(_HOST.fullmatch(host))


def site_host(name: str) -> str | None:
    """The host that a name such as `cstheory`, `chess.meta` or `ru.stackoverflow` stands for."""
    name = name.lower()
    if ending := _OWN_DOMAINS.get(name.rpartition(".")[2]):
        name = f"{name}.{ending}"
    elif _SHORT_NAME.fullmatch(name):
        name += _NETWORK
    return name if is_site_host(name) else None


def short_name(host: str) -> str:
    return host.removesuffix(_NETWORK).removesuffix(".com").removesuffix(".net")


def former_host(host: str) -> str:
    site, dot, rest = host.partition(".")
    return _FORMER_NAMES.get(site, site) + dot + rest
