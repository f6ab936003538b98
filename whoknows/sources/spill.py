"""A table that waits until all of it has been seen: in memory if it is small, else on disk."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

IN_MEMORY_BYTES = 100e6


class Spill:
    """Frames of one schema, in the order they came."""

    def __init__(self, folder: Path, schema: pl.Schema) -> None:
        self._folder = folder
        self._schema = schema
        self._frames: list[pl.DataFrame] = []
        self._files: list[Path] = []
        self._bytes = 0.0

    def append(self, frame: pl.DataFrame) -> None:
        if not len(frame):
            return
        self._frames.append(frame)
        self._bytes += frame.estimated_size()
        while self._frames and self._bytes > IN_MEMORY_BYTES:
            self._folder.mkdir(exist_ok=True)
            self._files.append(self._folder / f"{len(self._files)}.arrow")
            self._frames.pop(0).write_ipc(self._files[-1], compression="lz4")

    def scan(self) -> pl.LazyFrame:
        if self._files:
            return pl.scan_ipc(self._files, glob=False)
        return pl.concat(self._frames or [self._schema.to_frame()]).lazy()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield from (pl.read_ipc(file.read_bytes()) for file in self._files)
        yield from self._frames
