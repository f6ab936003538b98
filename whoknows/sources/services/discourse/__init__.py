"""A Discourse forum: each topic is a question, and its replies are answers."""

import logging
import os
import re
from urllib.parse import SplitResult, urlsplit

from whoknows.errors import WhoknowsError
from whoknows.sources.services.service import Access, Service, folder_name, is_loopback

log = logging.getLogger(__name__)

SECRET = "DISCOURSE_API_KEY"
KEY_HOST = "DISCOURSE_HOST"
# A page of a forum, after the folder that the forum may be installed in.
PAGE = re.compile(r"/(latest|top|hot|new|unread|categories|tags?|about|login|[tcu])(\.json|/.*)?$")
_CATEGORY = re.compile(r"/c/((?:[^/]+/)*?\d+)(?:\.json|/l/.*|/all|/none)?$")
# A forum allows 200 calls a minute from an address, and 60 with admin keys.
_INTERVAL = 0.32
_INTERVAL_WITH_KEY = 1.05


def recognise(url: SplitResult) -> bool:
    return True  # forums live on any host


def describe(url: SplitResult) -> Service:
    base = PAGE.sub("", url.path)
    category = _CATEGORY.search(url.path)
    if not category and re.match(r"/(c|tags?)/", url.path[len(base) :]):
        raise WhoknowsError(
            "Give the URL of the whole forum, or of one category with its number, as in "
            "https://forum.example.org/c/support/6."
        )
    site_url = f"{url.scheme}://{url.netloc}{base}"
    scope = {"category": category[1]} if category else {}
    name = folder_name(url.netloc + base, scope.get("category"))
    return Service("discourse", name, site_url, site_url, scope)


def access(
    service: Service, secret: str = SECRET, username: str = "DISCOURSE_API_USERNAME"
) -> Access:
    """Any unknown URL is taken for a forum, so a key goes only to the host it is meant for."""
    key = os.environ.get(secret, "").strip()
    forum = urlsplit(service.site_url)
    named = os.environ.get(KEY_HOST, "").lower().rpartition("://")[2].partition("/")[0]
    if key and named not in (forum.hostname, forum.netloc):
        log.warning("%s is not sent, because %s does not name this forum.", secret, KEY_HOST)
        key = ""
    headers = {"Api-Key": key, "Api-Username": os.environ.get(username, "system")} if key else {}
    interval = _INTERVAL_WITH_KEY if key else _INTERVAL
    return Access(key, headers, interval=0 if is_loopback(service.api_url) else interval)
