"""Listening on an address."""

import logging
import socket
from ipaddress import ip_address

import uvicorn

from whoknows.errors import WhoknowsError
from whoknows.web.access import Access
from whoknows.web.app import create_app
from whoknows.web.connections import ACCEPTED_AT_ONCE, Connection
from whoknows.web.watcher import Watcher

log = logging.getLogger(__name__)


class Server:
    """It has its port once it is made, and answers from `run` until `stop` or a signal."""

    def __init__(self, watcher: Watcher, host: str, port: int, token: str | None) -> None:
        family, address = _resolve(host, port)
        access = Access(ip_address(address[0]).is_loopback, token, host)
        self._socket = _listen(family, address)
        self._watcher = watcher
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"
        # No access log, since addresses hold what people searched for.
        config = uvicorn.Config(
            create_app(watcher, access),
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            http=Connection,
            backlog=ACCEPTED_AT_ONCE,
            timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = _Uvicorn(config)

    def run(self) -> None:
        with self._socket, self._watcher.watching():
            log.info("whoknows is at %s. Ctrl-C stops it.", self.url)
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


class _Uvicorn(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """asyncio takes `backlog` for the length of the queue too, which must stay long."""
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(socket.SOMAXCONN)


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    if not 0 <= port <= 65535:
        raise WhoknowsError(f"There is no port {port}. Give --port a number up to 65535.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise WhoknowsError(
            f"{host!r} is not an address. Give --host one of this machine's, or 0.0.0.0 for all."
        ) from None
    family, *_, address = min(found)  # IPv4 first
    return family, address


def _listen(family: socket.AddressFamily, address: tuple) -> socket.socket:
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise WhoknowsError(
            f"Cannot listen: {error.strerror}. Give another --port or --host."
        ) from None
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
