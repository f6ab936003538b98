"""Files that survive a crash or a second process: atomic writes, locks and checksums."""

import os
import tempfile
from pathlib import Path

import xxhash
from filelock import FileLock


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old bytes or the new ones, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def locked(path: Path, timeout: float = -1) -> FileLock:
    """A lock that the system releases when its holder dies. By default it waits for ever."""
    return FileLock(path, timeout=timeout)


def checksum(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return xxhash.xxh3_128_hexdigest(content)
    digest = xxhash.xxh3_128()
    with content.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
