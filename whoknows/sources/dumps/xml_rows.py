"""The rows of one XML table of a dump, parsed strictly as the bytes arrive."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import polars as pl
from lxml import etree

from whoknows.errors import WhoknowsError
from whoknows.sources.members import Member
from whoknows.sources.values import MAX_POST_MB, too_long

CHUNK = 1 << 18  # few enough rows that they become columns while still in the processor's cache
BATCH_BYTES = 4 << 20

# References to characters that XML forbids: controls, surrogates, FFFE and FFFF.
_ILLEGAL = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|d[89a-f][0-9a-f]{2}|fff[ef])"
    rb"|0*(?:[0-8]|1[124-9]|2[0-9]|3[01]|6553[45]));",
    re.I,
)
_LONGEST_REFERENCE = 16
_UTF_16_STARTS = {
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}

Row = Mapping[str, str]
Tables = Mapping[str, Iterable[str]]  # the attributes to keep, for each root that may come


def xml_rows(member: Member, tables: Tables) -> Iterator[tuple[str, pl.DataFrame]]:
    """The root's name with each batch of rows; at least once, if only with no rows."""
    try:
        yield from _parse(member, tables)
    except (etree.XMLSyntaxError, UnicodeError) as error:
        if "limit exceeded" in str(error) or "too long" in str(error):
            raise too_long(member.name) from None
        raise WhoknowsError(
            f"{member.name} is cut off, damaged or not XML ({getattr(error, 'msg', error)}). "
            "Download or unpack the dump again."
        ) from None


def _not_a_dump(name: str, why: str) -> WhoknowsError:
    return WhoknowsError(
        f"{name} is not part of a Stack Exchange dump: {why}. "
        "Give a dump's Posts.xml, or export the posts as CSV or JSON Lines."
    )


class _Collector:
    """An lxml target: it builds no tree, so memory stays flat and nothing needs clearing."""

    def __init__(self, name: str, tables: Tables) -> None:
        self._name = name
        self._tables = tables
        self._rows: list[Row] = []
        self._others: list[str] = []  # elements that are not rows, of which a dump has its root
        self._open_rows = 0
        self._ended: list[str] = []
        self.end = self._ended.append

    @property
    def root(self) -> str:
        return self._others[0].lower() if self._others else "row"

    def start(self, tag: str, attributes: Row) -> None:
        if tag == "row":
            self._rows.append(attributes or {})
        else:
            self._others.append(tag)

    def doctype(self, *_: object) -> None:
        raise _not_a_dump(self._name, "it has a DOCTYPE, whose entities are never expanded")

    def close(self) -> None:
        pass

    def take(self) -> list[pl.DataFrame]:
        """The rows since the last call as one frame, or no frame before the root has begun."""
        rows, self._rows = self._rows, []
        self._open_rows += len(rows) - len(self._ended)
        self._ended.clear()
        if not rows and not self._others:
            return []
        if self.root not in self._tables:
            raise _not_a_dump(self._name, f"its root is <{self.root[:40]}>, not <posts>")
        if len(self._others) > 1 or self._open_rows > 1:
            raise _not_a_dump(self._name, "it has nested rows, or elements other than <row>")
        return [pl.from_dicts(rows, dict.fromkeys(self._tables[self.root], pl.String))]


def _parse(member: Member, tables: Tables) -> Iterator[tuple[str, pl.DataFrame]]:
    chunks: Iterable[bytes] = iter(partial(member.stream.read, CHUNK), b"")
    # Illegal references are found as ASCII bytes, which UTF-16 does not have.
    if wide := _UTF_16_STARTS.get(member.stream.peek(2)[:2]):
        chunks = map(str.encode, codecs.iterdecode(chunks, wide))
    collector = _Collector(member.name, tables)
    parser = etree.XMLParser(target=collector, encoding="utf-8" if wide else None)  # type: ignore[arg-type]
    frames: list[pl.DataFrame] = []
    in_batch = in_row = 0
    for chunk in _without_illegal_references(chunks):
        parser.feed(chunk)
        frames += (new := collector.take())
        in_batch += len(chunk)
        in_row = 0 if any(map(len, new)) else in_row + len(chunk)
        if in_row > MAX_POST_MB * 1e6:
            raise too_long(member.name)
        if in_batch >= BATCH_BYTES and frames:
            yield collector.root, pl.concat(frames, rechunk=True)
            frames, in_batch = [], 0
    parser.close()
    yield collector.root, pl.concat(frames + collector.take(), rechunk=True)


def _without_illegal_references(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""  # from the last "&" on, as the next chunk may complete a reference
    for chunk in chunks:
        chunk = held + chunk
        cut = chunk.rfind(b"&", -_LONGEST_REFERENCE)
        chunk, held = (chunk, b"") if cut < 0 else (chunk[:cut], chunk[cut:])
        yield _ILLEGAL.sub(b"", chunk)
    yield held
