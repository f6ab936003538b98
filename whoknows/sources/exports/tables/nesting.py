"""Nested JSON, flattened into the rows of tables."""

import re
from collections.abc import Iterator
from typing import Any

from whoknows.sources.exports.filetypes import json_values
from whoknows.sources.exports.filetypes.json_values import MAX_DEPTH, Record, too_deep
from whoknows.sources.exports.tables.columns import PROSE, Columns, key

_REPLIES = {"answers", "replies", "responses", "comments", "posts", "messages", "conversations"}
_WRAPPERS = {"fields", "attributes", "data", "node", "nodes", "source", "value", "poststream"}


class UnreadReplies:
    """Stands for a list whose items have an author and a text, under a name that says nothing."""


def flat_records(value: Any, columns: Columns, place: str) -> Iterator[tuple[str, Record | None]]:
    """The rows in a value, each with the name of the list it came from. None is not a row.

    The name of a list of replies starts with a slash.
    """
    given = columns.given_keys("answer")
    todo: list[tuple[str, Any, Record | None, int]] = [("", value, None, 0)]
    while todo:
        part, value, inherited, depth = todo.pop()
        if depth > MAX_DEPTH:
            raise too_deep(place)
        if isinstance(value, list):
            todo += [(part, item, inherited, depth + 1) for item in reversed(value)]
            continue
        if not isinstance(value, dict):
            yield part, None
            continue
        record = dict(_flat(value))
        lists = {name: items for name, items in record.items() if _holds_objects(items)}
        ids = [*columns.present("thread", record), *columns.present("id", record)]
        if inherited is None and not ids and lists.keys() - columns.known:  # {"items": [...]}
            todo += [(name, items, None, depth + 1) for name, items in reversed(lists.items())]
            continue
        if inherited is None:
            thread = next((record[name] for name in ids if record[name] is not None), "")
            passed_on = {columns.spellings["thread"][0]: thread}
        else:
            record |= inherited
            private = {
                name: True for name in columns.present("hidden", record) if record[name] is True
            }
            passed_on = inherited | private
        for name, items in reversed(lists.items()):
            if name in _REPLIES or name in given:
                is_deeper_reply = part.startswith("/") and name != "comments"
                todo.append((part if is_deeper_reply else f"/{name}", items, passed_on, depth + 1))
                record[name] = None
            elif name not in columns.known and _is_post(items[0], columns):
                record[name] = UnreadReplies
        yield part, record


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it. Lists are written as `|a|b|`."""
    if isinstance(value, list):
        items = json_values.names({"list": value}, "list")
        return "|".join(["", *items, ""]) if items else None
    if isinstance(value, bool):
        return str(value)
    return json_values.valid(value) if isinstance(value, str) else None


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


def _is_post(item: Record, columns: Columns) -> bool:
    record = dict(_flat(item))
    texts = [*columns.present("body", record), *columns.present("answer", record)]
    has_prose = any(re.search(PROSE, as_text(record[name]) or "") for name in texts)
    return has_prose and any(columns.present(who, record) for who in ("author", "answerer"))
