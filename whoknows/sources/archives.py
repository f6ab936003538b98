"""The files in an archive as streams, unpacked by another thread while they are parsed."""

import importlib
import io
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from threading import Event, Thread
from typing import IO, Any

from whoknows.errors import WhoknowsError
from whoknows.settings.files import SourceSettings
from whoknows.sources.names import ARCHIVE, PARQUET, is_data
from whoknows.work import progress

CHUNK = 1 << 20
CHUNKS_AHEAD = 8
CODECS = {
    "gz": "gzip",
    "tgz": "gzip",
    "bz2": "bz2",
    "tbz": "bz2",
    "tbz2": "bz2",
    "xz": "lzma",
    "txz": "lzma",
    "zst": "backports.zstd",
}

Send = Callable[[str | bytes], None]  # takes a file's name, then its bytes in chunks


@dataclass(frozen=True)
class Member:
    name: str  # its path, through the archive if it is in one
    stream: io.BufferedReader
    path: Path | None = None  # for Parquet on disk, which is read from there and not streamed


def members(paths: Iterable[Path], settings: SourceSettings) -> Generator[Member, None, None]:
    """The files, with each archive's data files in its place. Each is valid until the next."""
    with closing(_Pipe(list(paths), settings.max_unpacked_gb)) as pipe:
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

    def __init__(self, paths: list[Path], max_gb: float) -> None:
        self.on_disk = {str(path): path for path in paths if path.suffix[1:].lower() in PARQUET}
        self._max_gb = max_gb
        self._sent = 0
        self._name: str | None = None  # of the next file, once this one has ended
        self._queue: Queue[str | bytes | WhoknowsError] = Queue(CHUNKS_AHEAD)
        self._closed = Event()
        self._bar = progress(None, "Reading", unit="B", unit_scale=True)
        Thread(target=self._unpack, args=[paths], name="unpack", daemon=True).start()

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

    def _unpack(self, paths: list[Path]) -> None:
        try:
            for path in paths:
                self._path = path
                if str(path) in self.on_disk:
                    self._send(str(path))
                else:
                    _unpack(path, self._send)
            self._queue.put("")
        except WhoknowsError as error:
            self._queue.put(error)
        except Exception as error:  # each codec has errors of its own
            self._queue.put(_unreadable(self._path, error))

    def _send(self, item: str | bytes) -> None:
        if self._closed.is_set():
            raise InterruptedError
        self._sent += len(item)
        if self._sent > self._max_gb * 1e9:
            raise WhoknowsError(
                f"{self._path} unpacks to more than {self._max_gb:g} GB. "
                "If that is right, raise the setting source.max_unpacked_gb."
            )
        self._queue.put(item)


def _unpack(path: Path, send: Send) -> None:
    ending = path.suffix.lower()
    with path.open("rb") as stream:
        if ending == ".7z":
            _unpack_7z(path, stream, send)
        elif ending == ".zip":
            _unpack_zip(path, stream, send)
        elif ARCHIVE.search(path.name):
            _unpack_tar(path, _decompressed(path.name, stream), send)
        else:
            _send_file(str(path), stream, send)


def _decompressed(name: str, stream: IO[bytes]) -> IO[bytes]:
    codec = CODECS.get(name.rpartition(".")[2].lower())
    return importlib.import_module(codec).open(stream) if codec else stream


def _send_file(name: str, stream: IO[bytes], send: Send) -> None:
    stream = _decompressed(name, stream)
    send(name)
    while chunk := stream.read(CHUNK):
        send(chunk)


def _unpack_zip(path: Path, stream: IO[bytes], send: Send) -> None:
    import zipfile

    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            if not entry.is_dir() and is_data(entry.filename):
                with archive.open(entry.filename) as member:
                    _send_file(f"{path}/{entry.filename}", member, send)


def _unpack_tar(path: Path, stream: IO[bytes], send: Send) -> None:
    import tarfile

    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for entry in archive:
            if entry.isfile() and is_data(entry.name) and (member := archive.extractfile(entry)):
                _send_file(f"{path}/{entry.name}", member, send)
    # tarfile takes a cut between two files for the end, and stops before the codec's checksum.
    if not stream.read(tarfile.BLOCKSIZE):
        raise EOFError("it has no end mark")
    stream.read(16 * CHUNK)


def _unpack_7z(path: Path, stream: IO[bytes], send: Send) -> None:
    import py7zr

    class Writer(py7zr.io.NullIO):
        def write(self, data: bytes | bytearray) -> int:
            for start in range(0, len(data), CHUNK):
                send(bytes(memoryview(data)[start : start + CHUNK]))
            return len(data)

    class Writers(py7zr.io.WriterFactory):
        def create(self, filename: str) -> Writer:
            send(f"{path}/{filename}")
            return Writer()

    # Given a stream and not a name, py7zr unpacks one file after another.
    with py7zr.SevenZipFile(stream) as archive:
        wanted = [name for name in archive.getnames() if is_data(name)]
        archive.extract(targets=wanted, factory=Writers())


def _unreadable(path: Path, error: Exception) -> WhoknowsError:
    if isinstance(error, OSError) and error.errno and error.filename:
        return WhoknowsError(f"{path} cannot be read: {error.strerror}. Check the file.")
    if "password" in str(error).lower():
        return WhoknowsError(f"{path} needs a password. Unpack it, and give the folder.")
    return WhoknowsError(
        f"{path} is cut off or damaged ({str(error)[:120] or type(error).__name__}). "
        "Download or export it again."
    )
