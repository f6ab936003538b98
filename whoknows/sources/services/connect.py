"""The reader and the sender of each kind of service."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whoknows.errors import WhoknowsError
from whoknows.settings.live import LiveSettings
from whoknows.sources.http import Client
from whoknows.sources.locate import SERVICES
from whoknows.sources.services.discourse import sender as discourse
from whoknows.sources.services.discourse.reader import DiscourseReader
from whoknows.sources.services.github import sender as github
from whoknows.sources.services.github.reader import GitHubReader
from whoknows.sources.services.reader import Reader
from whoknows.sources.services.sender import Sender
from whoknows.sources.services.service import Access, Service
from whoknows.sources.services.stackexchange.private_team import PrivateTeamReader
from whoknows.sources.services.stackexchange.reader import StackExchangeReader, TeamsReader
from whoknows.sources.services.stackexchange.teams import PRIVATE_TEAM

_READERS: dict[str, Callable[[Service, Client, LiveSettings], Reader]] = {
    "discourse": DiscourseReader,
    "github": GitHubReader,
    "stackexchange": StackExchangeReader,
    "teams": TeamsReader,
}
_SENDERS: dict[str, tuple[Callable[[Service], Access], Callable[[Service, Client], Sender]]] = {
    "discourse": (discourse.write_access, discourse.DiscourseSender),
    "github": (github.write_access, github.GitHubSender),
}


@contextmanager
def open_reader(service: Service, settings: LiveSettings) -> Iterator[Reader]:
    access = SERVICES[service.kind].access(service)
    reader = PrivateTeamReader if PRIVATE_TEAM in service.scope else _READERS[service.kind]
    with Client(service.api_url, access, settings.max_wait_seconds) as client:
        yield reader(service, client, settings)


@contextmanager
def open_sender(service: Service, settings: LiveSettings) -> Iterator[Sender]:
    """Calls nothing yet, but refuses at once if the service or its write key is lacking."""
    if service.kind not in _SENDERS:
        raise WhoknowsError(
            f"whoknows can post only to Discourse and GitHub, not to {service.site_url}."
        )
    write_access, sender = _SENDERS[service.kind]
    with Client(service.api_url, write_access(service), settings.max_wait_seconds) as client:
        yield sender(service, client)
