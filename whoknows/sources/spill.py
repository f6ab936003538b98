"""A table that waits until all of it has been seen: its start in memory, and the rest on disk."""

from pathlib import Path

import polars as pl

IN_MEMORY_BYTES = 100e6


class Spill:
    """Frames of one schema, in the order they came."""

    def __init__(self, folder: Path, schema: pl.Schema) -> None:
        self._folder = folder
        self._frames = [schema.to_frame().lazy()]
        self._bytes = 0.0

    def append(self, frame: pl.DataFrame) -> pl.LazyFrame:
        """Gives the way to get this frame back."""
        self._bytes += frame.estimated_size()
        if self._bytes > IN_MEMORY_BYTES:
            self._folder.mkdir(exist_ok=True)
            frame.write_ipc(file := self._folder / f"{len(self._frames)}.arrow", compression="lz4")
            self._frames.append(pl.scan_ipc(file, glob=False))
        else:
            self._frames.append(frame.lazy())
        return self._frames[-1]

    def scan(self) -> pl.LazyFrame:
        return pl.concat(self._frames)
