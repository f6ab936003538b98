"""Connections that time out, and that make way when the system's limit on open files is near."""

import asyncio
import os
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

SILENT_SECONDS = 15.0  # before or within a request; uvicorn times only the gap after a reply
# The other half of the files is for loading models, and for connections just accepted.
MOST_CONNECTIONS = min(1000, os.sysconf("SC_OPEN_MAX") // 2) if os.name == "posix" else 1000
ACCEPTED_AT_ONCE = 8  # so that idle ones are closed about as fast as new ones come


class Connection(H11Protocol):
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._hear()
        if len(self.connections) > MOST_CONNECTIONS:
            ours = (one for one in self.connections if isinstance(one, Connection))
            quietest = min(filter(Connection._is_idle, ours), key=lambda one: one._heard)
            self.connections.discard(quietest)
            quietest.transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._hear()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def _hear(self) -> None:
        self._heard = self.loop.time()
        if self._timer:
            self._timer.cancel()
        if self._is_idle():
            self._timer = self.loop.call_later(SILENT_SECONDS, self.transport.abort)

    def _is_idle(self) -> bool:
        """Whether it is the client's turn to send."""
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
