"""The posts in JSON and JSON Lines, flattened into rows."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.exports.columns import Columns, key

MAX_DEPTH = 100

_REPLIES = {"answers", "replies", "responses", "comments", "posts", "messages"}
_WRAPPERS = {"fields", "attributes", "data", "node", "nodes", "source", "poststream"}
_SPACE = re.compile(r"\s*")
# Numbers keep their digits, so a long id is not rounded.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

Record = dict[str, Any]


def json_values(name: str, texts: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Each value in the texts, which are lines or one whole file, with the line it starts on."""
    line = 1
    for text in texts:
        start = 0
        while start < len(text):
            end = _SPACE.match(text, start).end()  # type: ignore[union-attr]
            if end == start:
                value, end = _decode(name, line, text, start)
                yield line, value
            line += text.count("\n", start, end)
            start = end


def _decode(name: str, line: int, text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise _too_deep(f"{name}, line {line}") from None
    except json.JSONDecodeError as error:
        line += text.count("\n", start, min(error.pos, len(text) - 1))
        raise WhoknowsError(
            f"{name}, line {line}: this is cut off or is not JSON ({error.msg}). Mend that line, "
            "or export the file again. In JSON Lines, each line is one whole object."
        ) from None


def records(value: Any, columns: Columns, place: str) -> Iterator[tuple[str, Record | None]]:
    """The rows in a value, each with the name of the list it came from. None is not a row."""
    todo: list[tuple[str, Any, Any, int]] = [("", value, None, 0)]
    while todo:
        part, value, thread, depth = todo.pop()
        if depth > MAX_DEPTH:
            raise _too_deep(place)
        if isinstance(value, list):
            todo += [(part, item, thread, depth + 1) for item in reversed(value)]
            continue
        if not isinstance(value, dict):
            yield part, None
            continue
        record = dict(_flat(value))
        if "commentcomments" in record:  # as Jira nests them
            record["comments"] = record.pop("commentcomments")
        lists = {name: items for name, items in record.items() if _holds_objects(items)}
        ids = [*columns.present("thread", record), *columns.present("id", record)]
        if thread is None and not ids and lists.keys() - columns.known:  # {"items": [...]}
            todo += [(name, items, None, depth + 1) for name, items in reversed(lists.items())]
            continue
        if thread is None:
            thread = next((record[name] for name in ids if record[name] is not None), "")
        else:
            record[columns.spellings["thread"][0]] = thread
        yield part, record
        for name in filter(_REPLIES.__contains__, reversed(lists)):
            is_deeper_reply = part.startswith("/") and name != "comments"
            todo.append((part if is_deeper_reply else f"/{name}", lists[name], thread, depth + 1))


def _flat(record: Record, prefix: str = "", levels: int = 3) -> Iterator[tuple[str, Any]]:
    """{"owner": {"user_id": 1}} has the column `owneruserid`."""
    for name, value in record.items():
        column = prefix if name.startswith("$") or key(name) in _WRAPPERS else prefix + key(name)
        if isinstance(value, dict) and levels:
            yield from _flat(value, column, levels - 1)
        else:
            yield column or key(name), value


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it. Lists are written as `|a|b|`."""
    if isinstance(value, list):
        items = (item.get("name") if isinstance(item, dict) else item for item in value)
        value = "|".join(["", *(item for item in items if isinstance(item, str)), ""])
    if isinstance(value, bool):
        return str(value)
    # Half of a surrogate pair is valid JSON, but is not text.
    return value.encode(errors="ignore").decode() if isinstance(value, str) else None


def _too_deep(place: str) -> WhoknowsError:
    return WhoknowsError(
        f"{place}: the JSON is nested more than {MAX_DEPTH} deep. Export one post a line."
    )
