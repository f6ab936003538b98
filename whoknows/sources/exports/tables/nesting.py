"""Nested JSON, flattened into the rows of tables."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from whoknows.sources.exports.filetypes import json_values
from whoknows.sources.exports.filetypes.json_values import MAX_DEPTH, Record, too_deep
from whoknows.sources.exports.tables.columns import PROSE, Columns, key

SAMPLED = 10  # items of a list; a journal may start with entries that have no text

_REPLIES = {"answers", "replies", "responses", "comments", "posts", "messages", "conversations"}
_WRAPPERS = {"fields", "attributes", "data", "node", "nodes", "source", "value"}


class UnreadReplies:
    """Stands for a list whose items have an author and a text, under a name that says nothing."""


class Row(NamedTuple):
    part: str  # the name of the list that it came from; after a slash, if those are replies
    record: Record | None  # by key; None for a value that is no object
    names: Collection[str] = ()  # of its columns, as the file spells them


def flat_rows(value: Any, columns: Columns, place: str) -> Iterator[Row]:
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
            yield Row(part, None)
            continue
        if (
            inherited is None
            and len(value) == 1
            and isinstance(inner := next(iter(value.values())), dict)
        ):
            todo.append((part, inner, None, depth + 1))  # {"ticket": {...}}
            continue
        spelt = dict(_flat(value))
        record = dict(zip(map(key, spelt), spelt.values(), strict=True))
        lists = {name: items for name, items in record.items() if _holds_objects(items)}
        ids = [*columns.present("thread", record), *columns.present("id", record)]
        if inherited is None and not ids and lists.keys() - columns.known:  # {"items": [...]}
            todo += [(name, items, None, depth + 1) for name, items in reversed(lists.items())]
            continue
        if inherited is None:
            passed_on = _naming("thread", ids, record, columns)
        else:
            record |= inherited
            passed_on = inherited | _naming(
                "parent", columns.present("id", record), record, columns
            )
        for name, items in reversed(lists.items()):
            if name in _REPLIES or name in given:
                is_deeper_reply = part.startswith("/") and name != "comments"
                todo.append((part if is_deeper_reply else f"/{name}", items, passed_on, depth + 1))
                record[name] = None
            elif name not in columns.known and any(_is_post(i, columns) for i in items[:SAMPLED]):
                record[name] = UnreadReplies
        yield Row(part, record, spelt)


def _naming(field: str, ids: list[str], record: Record, columns: Columns) -> Record:
    """The column by which the replies inside a record name it as their thread or parent."""
    own = next((record[name] for name in ids if record[name] is not None), "")
    return dict.fromkeys(columns.spellings[field][:1], own)


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it. Lists are written as `|a|b|`."""
    if isinstance(value, list):
        items = json_values.names({"list": value}, "list")
        return "|".join(["", *items, ""]) if items else None
    if isinstance(value, bool):
        return str(value)
    return json_values.valid(value) if isinstance(value, str) else None


def _flat(record: Record, above: str = "", levels: int = 3) -> Iterator[tuple[str, Any]]:
    """{"owner": {"user_id": 1}} has the column `owner.user_id`."""
    for name, value in record.items():
        is_wrapper = name.startswith("$") or key(name) in _WRAPPERS
        column = above if is_wrapper else f"{above}.{name}" if above else name
        if isinstance(value, dict) and levels:
            yield from _flat(value, column, levels - 1)
        else:
            yield column or name, value


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_post(item: Any, columns: Columns) -> bool:
    if not isinstance(item, dict):
        return False
    record = {key(name): value for name, value in _flat(item)}
    texts = {*columns.present("body", record), *columns.present("answer", record)}
    texts |= record.keys() & {"note", "notes", "msg"}
    has_prose = any(re.search(PROSE, as_text(record[name]) or "") for name in texts)
    return has_prose and any(columns.present(who, record) for who in ("author", "answerer"))
