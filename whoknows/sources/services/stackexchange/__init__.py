"""The sites of the Stack Exchange network."""

import os
import re
from urllib.parse import SplitResult, parse_qsl, unquote

from whoknows.errors import WhoknowsError
from whoknows.sources import sites
from whoknows.sources.services.service import Access, Service, folder_name

SECRET = "STACK_EXCHANGE_KEY"
INTERVAL = 0.05  # an address is banned above 30 calls a second
_API_ROOT = re.compile(r".*?/2\.\d(?=/|$)")
_TAGGED = re.compile(r"(?:/questions/tagged/|/tags/|[?&]tagged=)([^/?&]+)")


def recognise(url: SplitResult) -> bool:
    names_a_site = _API_ROOT.match(url.path) and "site" in dict(parse_qsl(url.query))
    return bool(names_a_site) or sites.is_site_host(url.hostname or "")


def describe(url: SplitResult) -> Service:
    query = dict(parse_qsl(url.query))
    host = sites.site_host(query["site"]) if "site" in query else url.hostname
    if not host or not sites.is_site_host(host) or host == "api.stackexchange.com":
        raise WhoknowsError(
            "The URL names no Stack Exchange site. Give the site's own URL, or add one to the "
            "API's, as in https://api.stackexchange.com/2.3/questions?site=devops."
        )
    host = host.removeprefix("www.")
    api_url = "https://api.stackexchange.com/2.3"
    if url.hostname == "api.stackexchange.com" or not sites.is_site_host(url.hostname or ""):
        root = _API_ROOT.match(url.path)
        api_url = f"{url.scheme}://{url.netloc}{root[0] if root else '/2.3'}"
    scope = {"site": sites.short_name(host) if host.endswith(".com") else host, **tag_scope(url)}
    name = folder_name(sites.short_name(host), scope.get("tagged"))
    return Service("stackexchange", name, f"https://{host}", api_url, scope)


def tag_scope(url: SplitResult) -> dict[str, str]:
    """The tags that a URL names. A lone + stands between two, and those of c++ do not."""
    named = _TAGGED.search(f"{url.path}?{url.query}")
    words = unquote(re.sub(r"(?<!\+)\+(?=[^+])", " ", named[1])) if named else ""
    tags = sorted(words.lower().replace(";", " ").split())
    if any(tag == "or" or tag.startswith("-") or "*" in tag for tag in tags):
        raise WhoknowsError(
            "The API lists only questions that have all the given tags. Take `or`, wildcards and "
            "excluded tags out of the URL."
        )
    return {"tagged": ";".join(tags)} if tags else {}


def access(service: Service) -> Access:
    key = os.environ.get(SECRET, "").strip()
    return Access(key, params={"key": key} if key else {}, interval=INTERVAL)
