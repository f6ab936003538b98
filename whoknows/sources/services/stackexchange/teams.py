"""Stack Overflow for Teams, hosted or Enterprise."""

import os
import re
from urllib.parse import SplitResult, parse_qsl

from whoknows.errors import WhoknowsError
from whoknows.sources.services import stackexchange
from whoknows.sources.services.service import Access, Service, folder_name

_TOKEN = "STACK_TEAMS_TOKEN"
_ENTERPRISE_KEY = "STACK_ENTERPRISE_KEY"
ENTERPRISE_TOKEN = "STACK_ENTERPRISE_TOKEN"
SECRET = f"{_TOKEN} ({_ENTERPRISE_KEY} for Enterprise)"
PRIVATE_TEAM = "private_team"  # its name in a scope
FIRST_PERSON_ID = 2  # below it are the Community user and user groups
_V3_INTERVAL = 0.6  # a token regains 100 calls a minute
_HOSTED = ("stackoverflowteams.com", "api.stackoverflowteams.com", "stackoverflow.com")
_PRIVATE_PATH = re.compile(r"/(?:c|api/v3/teams)/([\w-]+)")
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
    if private := _PRIVATE_PATH.match(url.path):
        name = folder_name(url.netloc, private[1], *tags.values())
        scope = {PRIVATE_TEAM: private[1], **tags}
        return Service("teams", name, f"{origin}/c/{private[1]}", f"{origin}/api/v3", scope)
    name = folder_name(url.netloc, *tags.values())
    return Service("teams", name, origin, f"{origin}/api/2.3", tags)


def _team(url: SplitResult) -> str | None:
    if url.hostname in _HOSTED and (page := re.match(r"/c/([\w-]+)", url.path)):
        return page[1]
    if api := re.match(r"/v(2\.\d|3)/teams/([\w-]+)", url.path):
        return api[2]
    return dict(parse_qsl(url.query)).get("team") if url.path.startswith("/2.") else None


def access(service: Service) -> Access:
    if PRIVATE_TEAM in service.scope:
        token = _secret(service, ENTERPRISE_TOKEN)
        return Access(token, {"Authorization": f"Bearer {token}"}, interval=_V3_INTERVAL)
    hosted = "team" in service.scope
    variable, header = (_TOKEN, "X-API-Access-Token") if hosted else (_ENTERPRISE_KEY, "X-API-Key")
    secret = _secret(service, variable)
    return Access(secret, {header: secret}, interval=stackexchange.INTERVAL)


def _secret(service: Service, variable: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise WhoknowsError(f"{service.site_url} is private. Put an API token in {variable}.")
    return secret
