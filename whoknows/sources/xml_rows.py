"""The rows of one XML table of a dump, parsed strictly as the bytes arrive."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from lxml import etree

from whoknows.errors import WhoknowsError
from whoknows.sources.archives import CHUNK, Member
from whoknows.sources.values import MAX_POST_MB, too_long

BATCH_BYTES = 4 * CHUNK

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


def xml_rows(member: Member) -> Iterator[tuple[str, list[Row]]]:
    """The root's name with each batch of rows; at least once, if only with no rows."""
    try:
        yield from _parse(member)
    except (etree.XMLSyntaxError, UnicodeError) as error:
        if "limit exceeded" in str(error) or "too long" in str(error):
            raise too_long(member.name) from None
        raise WhoknowsError(
            f"{member.name} is cut off, damaged or not XML ({getattr(error, 'msg', error)}). "
            "Download or unpack the dump again."
        ) from None


def not_a_dump(name: str, why: str) -> WhoknowsError:
    return WhoknowsError(
        f"{name} is not part of a Stack Exchange dump: {why}. "
        "Give a dump's Posts.xml, or export the posts as CSV or JSON Lines."
    )


class _Collector:
    """An lxml target: it builds no tree, so memory stays flat and nothing needs clearing."""

    def __init__(self, name: str) -> None:
        self.rows: list[Row] = []
        self._name = name
        self._others: list[str] = []  # elements that are not rows, of which a dump has its root
        self._ended: list[str] = []
        self._taken = 0  # rows handed on, less the ends forgotten with them
        self.end = self._ended.append

    def start(self, tag: str, attributes: Row) -> None:
        if tag == "row":
            self.rows.append(attributes or {})
        else:
            self._others.append(tag)

    def doctype(self, *_: object) -> None:
        raise not_a_dump(self._name, "it has a DOCTYPE, whose entities are never expanded")

    def close(self) -> None:
        pass

    def check_shape(self) -> None:
        if len(self._others) > 1:
            raise not_a_dump(
                self._name, f"it holds <{self._others[1][:40]}> where a dump has <row>"
            )
        if self._taken + len(self.rows) - len(self._ended) > 1:
            raise not_a_dump(self._name, "its rows are nested")

    def take(self) -> tuple[str, list[Row]]:
        rows, self.rows = self.rows, []
        self._taken += len(rows) - len(self._ended)
        self._ended.clear()
        return "".join(self._others[:1]).lower(), rows


def _parse(member: Member) -> Iterator[tuple[str, list[Row]]]:
    chunks: Iterable[bytes] = iter(partial(member.stream.read, CHUNK), b"")
    # Illegal references are found as ASCII bytes, which UTF-16 does not have.
    if wide := _UTF_16_STARTS.get(member.stream.peek(2)[:2]):
        chunks = map(str.encode, codecs.iterdecode(chunks, wide))
    collector = _Collector(member.name)
    parser = etree.XMLParser(target=collector, encoding="utf-8" if wide else None)  # type: ignore[arg-type]
    in_batch = in_row = 0
    for chunk in _without_illegal_references(chunks):
        rows_before = len(collector.rows)
        parser.feed(chunk)
        collector.check_shape()
        in_batch += len(chunk)
        in_row = 0 if len(collector.rows) > rows_before else in_row + len(chunk)
        if in_row > MAX_POST_MB * 1e6:
            raise too_long(member.name)
        if in_batch >= BATCH_BYTES and collector.rows:
            in_batch = 0
            yield collector.take()
    parser.close()
    yield collector.take()


def _without_illegal_references(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""  # from the last "&" on, as the next chunk may complete a reference
    for chunk in chunks:
        chunk = held + chunk
        cut = chunk.rfind(b"&", -_LONGEST_REFERENCE)
        chunk, held = (chunk, b"") if cut < 0 else (chunk[:cut], chunk[cut:])
        yield _ILLEGAL.sub(b"", chunk)
    yield held
