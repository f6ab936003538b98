"""A source's files as streams, unpacked by another thread while they are parsed."""

import io
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Event, Thread
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.archives import CHUNK, Limit, Wanted, unpack, unreadable
from whoknows.sources.names import PARQUET, is_bookkeeping, is_data, sorted_out
from whoknows.work import progress

CHUNKS_AHEAD = 8


@dataclass(frozen=True)
class Member:
    name: str  # its path, through the archive if it is in one
    stream: io.BufferedReader
    path: Path | None = None  # for Parquet on disk, which is read from there and not streamed


def members(
    source: Path, settings: SourceSettings, passed_over: list[str]
) -> Generator[Member, None, None]:
    """The files, with each archive's data files in its place. Each is valid until the next.

    The names of the files that cannot hold posts are added to `passed_over`.
    """

    def is_wanted(name: str) -> bool:
        if not is_data(name) and not is_bookkeeping(name):
            passed_over.append(name)
        return is_data(name)

    files, others = sorted_out(source)
    passed_over += map(str, others)
    with closing(_Pipe(files, is_wanted, settings.max_unpacked_gb)) as pipe:
        while name := pipe.next_file():
            yield Member(name, io.BufferedReader(_Stream(pipe), CHUNK), pipe.on_disk.get(name))


class _Stream(io.RawIOBase):
    def __init__(self, pipe: "_Pipe") -> None:
        self._pipe = pipe
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(self._pipe.next_chunk())
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class _Pipe:
    """Carries names and chunks from the unpacking thread. An empty name ends them."""

    def __init__(self, paths: list[Path], is_wanted: Wanted, max_gb: float) -> None:
        self._is_wanted = is_wanted
        self.on_disk = {str(path): path for path in paths if path.suffix[1:].lower() in PARQUET}
        self._name: str | None = None  # of the next file, once this one has ended
        self._queue: Queue[str | bytes | WhoknowsError] = Queue(CHUNKS_AHEAD)
        self._closed = Event()
        self._bar = progress(None, "Reading", unit="B", unit_scale=True)
        Thread(target=self._unpack, args=[paths, max_gb], name="unpack", daemon=True).start()

    def next_file(self) -> str:
        while self._name is None:
            self.next_chunk()
        name, self._name = self._name, None
        return name

    def next_chunk(self) -> bytes:
        if self._name is not None:
            return b""
        item = self._queue.get()
        if isinstance(item, WhoknowsError):
            self._name = ""
            raise item
        if isinstance(item, str):
            self._name = item
            return b""
        self._bar.update(len(item))
        return item

    def close(self) -> None:
        self._closed.set()
        while not self._queue.empty():  # makes room, so the thread wakes and stops
            self._queue.get()
        self._bar.close()

    def _unpack(self, paths: list[Path], max_gb: float) -> None:
        try:
            for path in paths:
                self._limit = Limit(path, max_gb)
                if str(path) in self.on_disk:
                    self._send(str(path))
                else:
                    unpack(path, self._is_wanted, self._send, self._limit)
            self._queue.put("")
        except WhoknowsError as error:
            self._queue.put(error)
        except Exception as error:  # each codec has errors of its own
            self._queue.put(unreadable(path, error))

    def _send(self, item: str | bytes) -> None:
        if self._closed.is_set():
            raise InterruptedError
        self._limit.add(len(item))
        self._queue.put(item)
