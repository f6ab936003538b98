"""Stack Overflow for Teams, hosted or Enterprise, through version 2.3 of its API."""

import os
import re
from urllib.parse import SplitResult, parse_qsl

from whoknows.errors import WhoknowsError
from whoknows.sources.services import stackexchange
from whoknows.sources.services.service import Access, Service, folder_name

_TOKEN = "STACK_TEAMS_TOKEN"
_ENTERPRISE_KEY = "STACK_ENTERPRISE_KEY"
SECRET = f"{_TOKEN} ({_ENTERPRISE_KEY} for Enterprise)"
_HOSTED = ("stackoverflowteams.com", "api.stackoverflowteams.com", "stackoverflow.com")
_PRIVATE_TEAM = re.compile(r"/(?:c|api/v3/teams)/([\w-]+)")
_ENTERPRISE_API = re.compile(r"/api/(2\.\d|v3)(/|$)")


def recognise(url: SplitResult) -> bool:
    host = url.hostname or ""
    if host in _HOSTED[:2] or host.endswith(".stackenterprise.co"):
        return True
    return bool(_team(url) or (_ENTERPRISE_API.match(url.path) and "site=" not in url.query))


def describe(url: SplitResult) -> Service:
    origin = f"{url.scheme}://{url.netloc}"
    tags = stackexchange.tag_scope(url)
    if team := _team(url):
        api = "https://api.stackoverflowteams.com" if url.hostname in _HOSTED else origin
        site_url = f"https://stackoverflowteams.com/c/{team}"
        name = folder_name(team, *tags.values())
        return Service("teams", name, site_url, f"{api}/2.3", {"team": team, **tags})
    if url.hostname in _HOSTED:
        raise WhoknowsError(
            "The URL names no team. Give it as https://stackoverflowteams.com/c/TEAM."
        )
    if _PRIVATE_TEAM.match(url.path):
        raise WhoknowsError("A private team of an Enterprise site cannot be read yet.")
    name = folder_name(url.netloc, *tags.values())
    return Service("teams", name, origin, f"{origin}/api/2.3", tags)


def _team(url: SplitResult) -> str | None:
    if url.hostname in _HOSTED and (page := re.match(r"/c/([\w-]+)", url.path)):
        return page[1]
    if api := re.match(r"/v(2\.\d|3)/teams/([\w-]+)", url.path):
        return api[2]
    return dict(parse_qsl(url.query)).get("team") if url.path.startswith("/2.") else None


def access(service: Service) -> Access:
    hosted = "team" in service.scope
    variable, header = (_TOKEN, "X-API-Access-Token") if hosted else (_ENTERPRISE_KEY, "X-API-Key")
    if not (secret := os.environ.get(variable, "").strip()):
        raise WhoknowsError(f"{service.site_url} is private. Put an API token in {variable}.")
    return Access(secret, {header: secret}, interval=stackexchange.INTERVAL)
