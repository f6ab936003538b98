"""The rows of a Parquet file, as text like those of any other table."""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.dates import time_text
from whoknows.sources.members import Member
from whoknows.work import blocks

BLOCK_ROWS = 50_000
MOST_BLOCKS = 32  # each loads the whole of its row group, and a file may have only one


class ParquetFile:
    """Its blocks of rows can be read at any time, and again. `scratch` must last as long."""

    def __init__(self, member: Member, scratch: Path) -> None:
        self.name = member.name
        self._path = member.path or _copied(member, scratch)
        self._version = self._current_version()
        self._scan = pl.scan_parquet(self._path, glob=False, hive_partitioning=False)
        with self._reading():
            kinds = list(enumerate(self._scan.collect_schema().items()))
            self._size = self._scan.select(pl.len()).collect().item()
        parts = (_as_text(name, pl.nth(n), kind) for n, (name, kind) in kinds)
        self._texts = dict(chain.from_iterable(parts))
        self._times = {name: pl.nth(n) for n, (name, kind) in kinds if kind == pl.Datetime}
        self.header = list(self._texts)  # the field `b` of a struct `a` is the column `a.b`

    def blocks(
        self, names: Mapping[str, str], as_times: Collection[str]
    ) -> Iterator[tuple[int, pl.LazyFrame]]:
        """The size and the rows of each block: its `place`, `row_number` and these columns, by key.

        All are text, but for those of `as_times` that hold times.
        """
        columns = {
            key: self._times[name] if key in as_times and name in self._times else self._texts[name]
            for key, name in names.items()
        }
        for block in blocks(self._size, max(BLOCK_ROWS, -(-self._size // MOST_BLOCKS))):
            numbers = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32) + block.start
            rows = self._scan[block].select(**columns, row_number=numbers, place=pl.lit(self.name))
            yield block.stop - block.start, rows

    def read(self, rows: pl.LazyFrame) -> pl.DataFrame:
        with self._reading():
            return rows.collect(engine="in-memory")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise WhoknowsError(
                f"{self.name} is cut off, damaged or not Parquet "
                f"({str(error).splitlines()[0][:120]}). Export it again."
            ) from None
        finally:
            if self._current_version() != self._version:  # posts would get each other's text
                raise WhoknowsError(
                    f"{self.name} changed while it was read. Try again once the export is done."
                )

    def _current_version(self) -> tuple[int, ...]:
        try:
            status = self._path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns


def _copied(member: Member, scratch: Path) -> Path:
    """Parquet is read from its end, which a stream does not allow."""
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(member.stream, copy)
    return Path(copy.name)


def _as_text(name: str, value: pl.Expr, kind: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(kind, pl.Struct):
        for field in kind.fields:
            yield from _as_text(f"{name}.{field.name}", value.struct[field.name], field.dtype)
    elif isinstance(kind, pl.List):
        items = dict(_as_text("", pl.element(), kind.inner))
        for item in [part for part in ("", ".name", ".body", ".text") if part in items][:1]:
            joined = "|" + value.list.eval(items[item]).list.join("|") + "|"
            yield name, pl.when(value.list.len() > 0).then(joined)
    elif isinstance(kind, pl.Datetime):
        yield name, time_text(value)
    elif isinstance(kind, pl.Binary):
        yield name, value.map_elements(_text_or_hex, pl.String)
    elif not isinstance(kind, pl.Duration | pl.Array):
        yield name, value.cast(pl.String)


def _text_or_hex(value: bytes) -> str:
    """Older writers keep text as bytes, and most keep a UUID so."""
    try:
        return value.decode()
    except UnicodeError:
        return value.hex()
