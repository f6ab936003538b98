"""The values in JSON and JSON Lines, and their parts, whatever shape they turn out to have."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from whoknows.errors import WhoknowsError

MAX_DEPTH = 100

_SPACE = re.compile(r"\s*")
# Numbers keep their digits, so a long id is not rounded. An id of 12.0 is 12.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=lambda n: n.removesuffix(".0"), parse_constant=str, strict=False
)

Record = dict[str, Any]


def json_values(name: str, texts: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Each value in the texts, which are lines or one whole file. A list stands for its items."""
    line = 1
    for chunk in texts:
        start = 0
        while start < len(chunk):
            end = _SPACE.match(chunk, start).end()  # type: ignore[union-attr]
            if end == start:
                value, end = _decode(name, line, chunk, start)
                place = f"{name}, line {line}"
                if isinstance(value, list):
                    place = name if line == 1 else place
                    yield from ((f"{place}, item {n}", v) for n, v in enumerate(_items(value), 1))
                else:
                    yield place, value
            line += chunk.count("\n", start, end)
            start = end


def part(record: Any, path: str) -> Any:
    """What is at a path such as `fields.status.name`, or None."""
    if "." not in path:  # most have none, and this runs some thirty times a post
        return record.get(path) if isinstance(record, dict) else None
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return record


def text(record: Any, *paths: str) -> str | None:
    """The first text or number at one of the paths that is not empty."""
    for path in paths:
        if (value := part(record, path)) and isinstance(value, str):
            return valid(value)
    return None


def objects(record: Any, *paths: str) -> list[Record]:
    """The objects in the first list at one of the paths."""
    for path in paths:
        if isinstance(items := part(record, path), list):
            return [item for item in items if isinstance(item, dict)]
    return []


def names(record: Any, *paths: str) -> list[str]:
    """The items of the lists at the paths, which are texts or objects with a `name`."""
    lists = (items for path in paths if isinstance(items := part(record, path), list))
    named = (text(item, "name") or item for items in lists for item in items)
    return [valid(name) for name in named if isinstance(name, str) and name]


def unwrapped(record: Any, path: str) -> list[Any]:
    """An API's reply holds its records in a list. A record may also come alone."""
    return objects(record, path) if isinstance(part(record, path), list) else [record]


def valid(value: str) -> str:
    """Half of a surrogate pair is valid JSON, but is not text."""
    return value if value.isascii() else value.encode(errors="ignore").decode()


def too_deep(place: str) -> WhoknowsError:
    return WhoknowsError(
        f"{place}: the JSON is nested more than {MAX_DEPTH} deep. Export one post a line."
    )


def _items(values: list[Any]) -> Iterator[Any]:
    """A list of pages is as good as a list of their items."""
    return (item for value in values for item in (value if isinstance(value, list) else [value]))


def _decode(name: str, line: int, chunk: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(chunk, start)
    except RecursionError:
        raise too_deep(f"{name}, line {line}") from None
    except json.JSONDecodeError as error:
        line += chunk.count("\n", start, min(error.pos, len(chunk) - 1))
        raise WhoknowsError(
            f"{name}, line {line}: this is cut off or is not JSON ({error.msg}). Mend that line, "
            "or export the file again. In JSON Lines, each line is one whole object."
        ) from None
