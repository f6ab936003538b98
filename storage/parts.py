"""The files that artifacts are made of.

Each is named by its checksum and stored once. Two versions of a table or an array share the
parts that they have in common, so a new version costs only what changed.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.storage.files import checksum, write_atomically


class Damaged(WhoknowsError):
    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is missing or damaged. `whoknows run` on the same source rebuilds it."


@dataclass(frozen=True)
class Part:
    path: Path

    @classmethod
    def of_bytes(cls, content: bytes | memoryview, folder: Path, suffix: str) -> "Part":
        part = cls(folder / f"{checksum(content)}{suffix}")
        if not part.is_whole():
            write_atomically(part.path, content, durably=False)  # its name shows any damage
        return part

    @classmethod
    def of_frame(cls, frame: pl.DataFrame, folder: Path, **options: Any) -> "Part":
        # Fixed row groups: the bytes must not depend on how the frame lay in memory.
        frame.rechunk().write_parquet(
            content := io.BytesIO(), statistics=False, row_group_size=1 << 18, **options
        )
        return cls.of_bytes(content.getvalue(), folder, ".parquet")

    def moved_to(self, folder: Path) -> "Part":
        """The same part in that folder, where it may be already."""
        moved = Part(folder / self.path.name)
        if not moved.is_whole():
            self.checked().replace(moved.path)
        return moved

    def is_whole(self) -> bool:
        try:
            status = self.path.stat()
            return _is_whole(self.path, status.st_ino, status.st_size, status.st_ctime_ns)
        except OSError:
            return False

    def checked(self) -> Path:
        if not self.is_whole():
            raise Damaged(self.path)
        return self.path


def scan(parts: Sequence[Part]) -> pl.LazyFrame:
    """The rows of these parts, one after another."""
    return pl.scan_parquet([part.checked() for part in parts], glob=False, hive_partitioning=False)


@lru_cache(1 << 14)
def _is_whole(path: Path, *version: int) -> bool:
    return checksum(path) == path.stem
