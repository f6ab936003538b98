"""A table that waits on disk until all of it has been seen."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl


class Spill:
    """Frames of one schema, kept in a scratch folder in the order they came."""

    def __init__(self, folder: Path, schema: pl.Schema) -> None:
        folder.mkdir()
        self._folder = folder
        self._schema = schema
        self._parts: list[Path] = []

    def append(self, frame: pl.DataFrame) -> None:
        if len(frame):
            self._parts.append(self._folder / f"{len(self._parts)}.arrow")
            frame.write_ipc(self._parts[-1], compression="lz4")

    def scan(self) -> pl.LazyFrame:
        return (
            pl.scan_ipc(self._parts, glob=False)
            if self._parts
            else self._schema.to_frame(eager=False)
        )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(part.read_bytes()) for part in self._parts)
