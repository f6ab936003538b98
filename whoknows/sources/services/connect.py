"""The reader of each kind of service."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whoknows.settings.live import LiveSettings
from whoknows.sources.http import Client
from whoknows.sources.locate import SERVICES
from whoknows.sources.services.discourse.reader import DiscourseReader
from whoknows.sources.services.github.reader import GitHubReader
from whoknows.sources.services.reader import Reader
from whoknows.sources.services.service import Service
from whoknows.sources.services.stackexchange.reader import StackExchangeReader, TeamsReader

_READERS: dict[str, Callable[[Service, Client, LiveSettings], Reader]] = {
    "discourse": DiscourseReader,
    "github": GitHubReader,
    "stackexchange": StackExchangeReader,
    "teams": TeamsReader,
}


@contextmanager
def open_reader(service: Service, settings: LiveSettings) -> Iterator[Reader]:
    access = SERVICES[service.kind].access(service)
    with Client(service.api_url, access, settings.max_wait_seconds) as client:
        yield _READERS[service.kind](service, client, settings)
