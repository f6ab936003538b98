"""Archives and compressed files, unpacked in chunks and never onto the disk."""

import importlib
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from whoknows.errors import WhoknowsError
from whoknows.sources.names import ARCHIVE

CHUNK = 1 << 20
MAX_RATIO = 1000
ANY_RATIO_BELOW = 50e6  # bytes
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

Wanted = Callable[[str], bool]  # says by its name whether a file in an archive is unpacked
Send = Callable[[str | bytes], None]  # takes a file's name, then its bytes in chunks


@dataclass
class Limit:
    """How far one file may unpack."""

    path: Path
    max_gb: float
    unpacked: int = 0

    def add(self, size: int) -> None:
        self.unpacked += size
        self.check(self.unpacked)

    def check(self, size: int) -> None:
        if size > self.max_gb * 1e9:
            raise WhoknowsError(
                f"{self.path} unpacks to more than the limit of {self.max_gb:g} GB. "
                "If that is right, raise the setting source.max_unpacked_gb."
            )
        if size > ANY_RATIO_BELOW and 0 < self.path.stat().st_size < size / MAX_RATIO:
            raise WhoknowsError(
                f"{self.path} unpacks to more than the limit of {MAX_RATIO:,} times its size, "
                "which real posts never do. If you trust it, unpack it and give the folder."
            )


def unpack(path: Path, is_wanted: Wanted, send: Send, limit: Limit) -> None:
    ending = path.suffix.lower()
    with path.open("rb") as stream:
        if ending == ".7z":
            _unpack_7z(path, is_wanted, send, limit)
        elif ending == ".zip":
            _unpack_zip(path, stream, is_wanted, send, limit)
        elif ARCHIVE.search(path.name):
            _unpack_tar(path, _decompressed(path.name, stream), is_wanted, send)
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


def _unpack_zip(path: Path, stream: IO[bytes], is_wanted: Wanted, send: Send, limit: Limit) -> None:
    import zipfile

    with zipfile.ZipFile(stream) as archive:
        wanted = [e for e in archive.infolist() if not e.is_dir() and is_wanted(e.filename)]
        limit.check(sum(entry.file_size for entry in wanted))
        for entry in wanted:
            with archive.open(entry.filename) as member:
                _send_file(f"{path}/{entry.filename}", member, send)


def _unpack_tar(path: Path, stream: IO[bytes], is_wanted: Wanted, send: Send) -> None:
    import tarfile

    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for entry in archive:
            if entry.isfile() and is_wanted(entry.name) and (member := archive.extractfile(entry)):
                _send_file(f"{path}/{entry.name}", member, send)
    # tarfile takes a cut between two files for the end, and stops before the codec's checksum.
    if not stream.read(tarfile.BLOCKSIZE):
        raise EOFError("it has no end mark")
    stream.read(16 * CHUNK)


class _Sips(io.BufferedReader):
    """py7zr unpacks all that it reads at once. Short reads keep the parser fed, and memory low."""

    most = sys.maxsize

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size and min(size, self.most))


def _unpack_7z(path: Path, is_wanted: Wanted, send: Send, limit: Limit) -> None:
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
    with _Sips(io.FileIO(path)) as stream, py7zr.SevenZipFile(stream) as archive:
        stream.most = CHUNK // 16  # only now, as the header must be read whole
        wanted = [e for e in archive.list() if not e.is_directory and is_wanted(e.filename)]
        limit.check(sum(entry.uncompressed for entry in wanted))
        archive.extract(targets=[entry.filename for entry in wanted], factory=Writers())


def unreadable(path: Path, error: Exception) -> WhoknowsError:
    if isinstance(error, OSError) and error.errno and error.filename:
        return WhoknowsError(f"{path} cannot be read: {error.strerror}. Check the file.")
    if "password" in str(error).lower():
        return WhoknowsError(f"{path} needs a password. Unpack it, and give the folder.")
    return WhoknowsError(
        f"{path} is cut off or damaged ({str(error)[:120] or type(error).__name__}). "
        "Download or export it again."
    )
