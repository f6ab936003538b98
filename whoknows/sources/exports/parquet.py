"""The rows of a Parquet file, as text like those of any other table."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.exports.columns import Columns, key
from whoknows.sources.members import Member

BATCH_ROWS = 20_000


def parquet_frames(member: Member, columns: Columns) -> Iterator[tuple[list[str], pl.DataFrame]]:
    """The header, with each batch of the known columns and their `line`, the row's number."""
    with ExitStack() as stack:
        path = member.path
        if path is None:  # Parquet is read from its end, which a stream does not allow
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "part.parquet")
            with path.open("wb") as copy:
                shutil.copyfileobj(member.stream, copy)
        try:
            yield from _frames(pl.scan_parquet(path, glob=False, hive_partitioning=False), columns)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise WhoknowsError(
                f"{member.name} is cut off, damaged or not Parquet "
                f"({str(error).splitlines()[0][:120]}). Export it again."
            ) from None


def _frames(table: pl.LazyFrame, columns: Columns) -> Iterator[tuple[list[str], pl.DataFrame]]:
    schema = table.collect_schema()
    texts: dict[str, pl.Expr] = {}
    for name, kind in schema.items():
        for column, text in _as_text(key(name), pl.col(name), kind):
            texts.setdefault(column, text)
    known = {column: text for column, text in texts.items() if column in columns.known}
    rows = table.select(**known).with_row_index("line", 1)
    yield schema.names(), rows.clear().collect()
    for frame in rows.collect_batches(chunk_size=BATCH_ROWS):
        yield schema.names(), frame


def _as_text(name: str, value: pl.Expr, kind: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(kind, pl.Struct):
        for field in kind.fields:
            yield from _as_text(name + key(field.name), value.struct[field.name], field.dtype)
    elif isinstance(kind, pl.List):
        items = dict(_as_text("", pl.element(), kind.inner))
        for item in filter(items.__contains__, ("", "name")):  # tags, or objects with a name
            yield name, "|" + value.list.eval(items[item]).list.join("|") + "|"
    elif isinstance(kind, pl.Datetime):
        yield name, value.dt.to_string("iso:strict")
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
