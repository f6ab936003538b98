"""A GitHub repository's discussions or issues, through the GraphQL API."""

import os
import re
from urllib.parse import SplitResult, parse_qs, unquote

from whoknows.errors import WhoknowsError
from whoknows.sources.services.service import Access, Service, folder_name, is_loopback

SECRET = "GITHUB_TOKEN"
_HOSTS = ("github.com", "www.github.com")
_PATH = re.compile(
    r"/([\w.-]+)/([\w.-]+?)(?:\.git)?(?:/discussions/categories/([^/]+)|/(issues|pulls?))?(?:/.*)?"
)
ISSUES = {"threads": "issues"}  # the scope
_OWN_REGION = ".ghe.com"  # Enterprise Cloud with data residency
_INTERVAL = 0.5  # a write follows a read, and GitHub asks for a second between writes


def recognise(url: SplitResult) -> bool:
    return url.hostname in _HOSTS or (url.hostname or "").endswith(_OWN_REGION)


def describe(url: SplitResult) -> Service:
    path = _PATH.fullmatch(unquote(url.path).lower())
    if not path or path[1] == "orgs":
        raise WhoknowsError(
            "The URL names no repository. Give it as https://github.com/OWNER/REPOSITORY; "
            "for an organisation's discussions, that is the repository which holds them."
        )
    owner, repository, category, tab = path.groups()
    if tab and (tab != "issues" or parse_qs(url.query).keys() & {"q", "labels"}):
        raise WhoknowsError(
            "Neither pull requests nor a search can be read. For all of a repository's issues, "
            "give https://github.com/OWNER/REPOSITORY/issues."
        )
    if recognise(url):
        host = (url.hostname or "").removeprefix("www.")
        origin, api_url = f"https://{host}", f"https://api.{host}/graphql"
    else:
        origin = f"{url.scheme}://{url.netloc}"
        api_url = f"{origin}/api/graphql"  # where GitHub Enterprise Server has it
    scope = {"category": category} if category else ISSUES if tab else {}
    name = folder_name(owner, repository, category, tab)
    return Service("github", name, f"{origin}/{owner}/{repository}", api_url, scope)


def access(service: Service, secret: str = SECRET) -> Access:
    if not (token := os.environ.get(secret, "").strip()):
        raise WhoknowsError(
            f"GitHub needs a token, even for a public repository. Put one in {secret}."
        )
    interval = 0 if is_loopback(service.api_url) else _INTERVAL
    return Access(token, {"Authorization": f"Bearer {token}"}, interval=interval)
