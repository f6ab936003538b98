"""The rows of a Parquet file, as text like those of any other table."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.members import Member

BATCH_ROWS = 20_000


@contextmanager
def parquet_table(member: Member) -> Iterator[pl.LazyFrame]:
    """Every column as text. The field `b` of a struct `a` is the column `a.b`."""
    with ExitStack() as stack:
        path = member.path
        if path is None:  # Parquet is read from its end, which a stream does not allow
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "part.parquet")
            with path.open("wb") as copy:
                shutil.copyfileobj(member.stream, copy)
        try:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            columns = table.collect_schema().items()
            parts = (_as_text(name, pl.nth(n), kind) for n, (name, kind) in enumerate(columns))
            yield table.select(**dict(chain.from_iterable(parts)))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise WhoknowsError(
                f"{member.name} is cut off, damaged or not Parquet "
                f"({str(error).splitlines()[0][:120]}). Export it again."
            ) from None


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
