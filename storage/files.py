"""Files that survive a crash or a second process: atomic writes, locks and checksums."""

import os
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

if TYPE_CHECKING:
    from filelock import BaseFileLock


def write_atomically(path: Path, data: bytes | memoryview, durably: bool = True) -> None:
    """Readers see the old bytes or the new ones, and if `durably`, even after a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def locked(path: Path, timeout: float = -1) -> "BaseFileLock":
    """A lock that the system releases when its holder dies. By default it waits for ever."""
    from filelock import FileLock  # slow to import, and readers take no locks

    return FileLock(path, timeout=timeout)


def checksum(content: Path | bytes | memoryview) -> str:
    if not isinstance(content, Path):
        return xxhash.xxh3_128_hexdigest(content)
    digest = xxhash.xxh3_128()
    with content.open("rb") as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def is_locked(path: Path) -> bool:
    """Whether a living process holds this lock."""
    from filelock import Timeout

    if not path.exists():
        return False
    try:
        with locked(path, timeout=0):
            return False
    except (Timeout, OSError):  # where nothing may be written, there is no telling
        return True


def now() -> str:
    """The time, as records spell it."""
    return datetime.now(UTC).isoformat(timespec="seconds")
