"""A table that waits on disk until all of it has been seen."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

PLAIN_BYTES = 200e6  # compressing takes time, so it starts only past this size


class Spill:
    """Frames of one schema, kept in a scratch folder in the order they came."""

    def __init__(self, folder: Path, schema: pl.Schema) -> None:
        folder.mkdir()
        self._folder = folder
        self._schema = schema
        self._parts: list[Path] = []
        self._bytes = 0

    def append(self, frame: pl.DataFrame) -> None:
        if len(frame):
            self._parts.append(self._folder / f"{len(self._parts)}.arrow")
            is_large = self._bytes > PLAIN_BYTES
            frame.write_ipc(self._parts[-1], compression="lz4" if is_large else "uncompressed")
            self._bytes += self._parts[-1].stat().st_size

    def scan(self) -> pl.LazyFrame:
        return (
            pl.scan_ipc(self._parts, glob=False)
            if self._parts
            else self._schema.to_frame(eager=False)
        )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(part.read_bytes()) for part in self._parts)
