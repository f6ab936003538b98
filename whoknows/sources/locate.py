"""What a SOURCE names: a path, something to download, or a live service. Calls no network."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from types import ModuleType
from urllib.parse import SplitResult, unquote, urlsplit

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings import Settings
from whoknows.settings.live import LiveSettings, carries_secret
from whoknows.sources import names, sites
from whoknows.sources.services import discourse, github, stackexchange
from whoknows.sources.services.service import Service, folder_name
from whoknows.sources.services.stackexchange import teams

# Tried in this order. Each module has SECRET, `recognise`, `describe` and `access`.
SERVICES: dict[str, ModuleType] = {
    "teams": teams,
    "stackexchange": stackexchange,
    "github": github,
    "discourse": discourse,
}

_FILE = re.compile(
    r"\.(7z|zip|tar|t[gx]z|tbz2?|gz|bz2|xz|zst|xml|[ct]sv|tab|txt|parquet|pq|jsonl?|ndjson"
    r"|xls[xmb]?|ods|mbo?x|eml)$",
    re.I,
)


@dataclass(frozen=True)
class Local:
    name: str
    site_url: str | None
    path: Path


@dataclass(frozen=True)
class Remote:
    """A file at `url`, or else the dump of the Stack Exchange site at `host`."""

    name: str
    site_url: str | None
    url: str | None = None
    host: str | None = None


def locate(source: str, settings: Settings) -> Local | Remote | Service:
    if "://" in source:
        return _at_url(source.strip(), settings.live)
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (these two never raise)
    if source and os.path.exists(path):  # noqa: PTH110
        path = path.absolute()
        return Local(names.community_name(path), names.site_url(path), path)
    if host := sites.site_host(source):
        return Remote(sites.short_name(host), f"https://{host}", host=host)
    shown = "that name" if re.search("[?@]", source) else f"the name {source!r}"
    raise WhoknowsError(
        f"No file or folder has {shown}. Check the path, or give a site name such as cstheory "
        "or a URL that starts with https://."
    )


def top_up_service(located: Local | Remote | Service, settings: Settings) -> Service | None:
    """The API from which `live.top_up` asks to bring a dump up to date."""
    live = settings.live
    if not live.top_up or isinstance(located, Service):
        return None
    if isinstance(live.top_up, str):
        url = _split(live.top_up)
        for module in (teams, stackexchange):
            if module.recognise(url):
                return _describe(module, url, live)
        live = live.model_copy(update={"api_url": live.top_up})
    if not located.site_url:
        raise WhoknowsError(
            f"Cannot top up {located.name}: its name does not tell which site it is from. "
            "Set live.top_up to the site's URL, such as https://devops.stackexchange.com."
        )
    return _describe(stackexchange, _split(located.site_url), live)


def file_name(url: str) -> str:
    """The last part of a URL's path, safe to save a file under."""
    last = PurePosixPath(unquote(urlsplit(url).path)).name
    return re.sub(r"[^\w.+-]+", "-", last)[-120:].lstrip(".")


def _at_url(source: str, live: LiveSettings) -> Remote | Service:
    url = _split(source)
    module = None if _is_file(url) and not live.service else _service_module(url, live)
    if carries_secret(source):
        cure = f"set {module.SECRET}" if module else "download the file and give its path"
        raise WhoknowsError(
            "The URL holds a password or token, which would end up in logs and run records. "
            f"Take it out, or else {cure}."
        )
    if module:
        return _describe(module, url, live)
    path = Path(file_name(source))
    name = names.community_name(Path(folder_name(url.hostname)) / path)
    return Remote(name, names.site_url(path), url=url._replace(fragment="").geturl())


def _is_file(url: SplitResult) -> bool:
    is_repository = url.hostname == "github.com" and url.path.count("/") == 2  # owner/tool.zip
    is_forum_page = url.path.endswith(".json") and discourse.PAGE.search(url.path)
    return bool(_FILE.search(url.path)) and not is_repository and not is_forum_page


def _service_module(url: SplitResult, live: LiveSettings) -> ModuleType:
    if live.service is None:
        return next(module for module in SERVICES.values() if module.recognise(url))
    if live.service not in SERVICES:
        raise WhoknowsError(
            f"live.service cannot be {live.service!r}. {did_you_mean(live.service, SERVICES)}"
        )
    return SERVICES[live.service]


def _describe(module: ModuleType, url: SplitResult, live: LiveSettings) -> Service:
    service: Service = module.describe(url)
    return replace(service, api_url=live.api_url or service.api_url)


def _split(source: str) -> SplitResult:
    try:
        url = urlsplit(source)
        is_host = re.fullmatch(r"[\w.:-]+", url.hostname or "") and folder_name(url.hostname)
        if url.scheme in ("http", "https") and is_host and url.port != 0:
            return url._replace(netloc=url.netloc.lower(), path=url.path.rstrip("/"))
    except ValueError:
        pass
    raise WhoknowsError(
        "The source is not a URL that can be read. Give one of the form https://host/path, "
        "or a plain path for a file."
    )
