"""Dataclasses of arrays and frames as parts plus a JSON outline. Nothing is pickled.

Frames are Parquet. An array is its plain bytes, which are read straight into place.

The outline mirrors the value. Plain values stand in it as they are, and anything else is an
object with a `kind`. It never says where a class lives: whoever reads a value names the type that
they expect, and its annotations give the types of all that it holds.
"""

import dataclasses
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

import numpy as np
import polars as pl

from whoknows.settings.section import Section
from whoknows.storage.parts import Part, scan

Outline = Any

# Between these, the parts of an array or a frame get smaller towards its end. Growing it then
# rewrites little, and it still has few files.
SMALLEST_PART_BYTES = 1 << 18
LARGEST_PART_BYTES = 1 << 25
CELL_BYTES = 16  # a guess. A measure would move the cuts whenever a row was added.


def write(value: Any, folder: Path) -> Outline:
    """Write the value's arrays and frames as parts in the folder."""

    def items(fields: dict[str, Any]) -> dict[str, Outline]:
        return {name: write(item, folder) for name, item in fields.items()}

    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [write(item, folder) for item in value]
        case tuple():
            return {"kind": "tuple", "items": write(list(value), folder)}
        case dict():
            return {"kind": "dict", "items": items(value)}
        case datetime():
            return {"kind": "time", "text": value.isoformat()}
        case Part():
            return {"kind": "part", "parts": [value.path.name]}
        case bytes():
            return {"kind": "bytes", "parts": [Part.of_bytes(value, folder, ".bin").path.name]}
        case pl.DataFrame() | pl.Series():
            frame, kind = pl.DataFrame(value), "series" if isinstance(value, pl.Series) else "frame"
            spans = _spans(frame.height, CELL_BYTES * frame.width)
            parts = (Part.of_frame(frame[rows], folder, compression="lz4") for rows in spans)
            return {"kind": kind, "parts": [part.path.name for part in parts]}
        case np.ndarray() if value.dtype.kind in "biuf":
            raw = value.ravel().view(np.uint8).data
            parts = (Part.of_bytes(raw[span], folder, ".bin") for span in _spans(len(raw), 1))
            layout = {"type": value.dtype.str, "shape": list(value.shape)}
            return {"kind": "array", **layout, "parts": [part.path.name for part in parts]}
        case _ if getattr(value, "format", None) == "csr":
            arrays = [write(array, folder) for array in (value.data, value.indices, value.indptr)]
            return {"kind": "csr", "shape": list(map(int, value.shape)), "items": arrays}
        case Section():
            fields = value.model_dump(mode="json")
            return {"kind": "settings", "name": type(value).__name__, "fields": fields}
        case _ if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"kind": "record", "name": type(value).__name__, "items": items(fields)}
    raise TypeError(f"A {type(value).__name__} cannot be stored")


def read(outline: Outline, folder: Path, expected: Any) -> Any:
    """`expected` is a type or an annotation. Only the classes that it names are built."""
    if isinstance(outline, list):
        return [read(item, folder, expected) for item in outline]
    if not isinstance(outline, dict):
        return outline
    parts = [Part(folder / name) for name in outline.get("parts", ())]
    match outline["kind"]:
        case "tuple":
            return tuple(read(outline["items"], folder, expected))
        case "dict":
            return {key: read(item, folder, expected) for key, item in outline["items"].items()}
        case "time":
            return datetime.fromisoformat(outline["text"])
        case "part":
            return parts[0]
        case "bytes":
            return parts[0].checked().read_bytes()
        case "frame":
            return scan(parts).collect().rechunk()
        case "series":
            return scan(parts).collect().to_series().rechunk()
        case "array":
            return _filled(np.empty(outline["shape"], outline["type"]), parts)
        case "csr":
            from scipy import sparse  # `inspect` and `status` do without it

            arrays = read(outline["items"], folder, None)
            return sparse.csr_array(tuple(arrays), shape=tuple(outline["shape"]))
        case "settings":
            return _class_of(outline["name"], expected).model_validate(outline["fields"])
    record = _class_of(outline["name"], expected)
    types = _field_types(record)
    return record(**{key: read(item, folder, types[key]) for key, item in outline["items"].items()})


def part_names(outline: Outline) -> Iterator[str]:
    if isinstance(outline, list):
        for item in outline:
            yield from part_names(item)
    elif isinstance(outline, dict):
        yield from outline.get("parts", ())
        items = outline.get("items", [])
        yield from part_names(list(items.values()) if isinstance(items, dict) else items)


def _spans(count: int, row_bytes: int) -> list[slice]:
    """Runs of rows whose lengths are falling powers of two, and then the rest."""
    spans: list[slice] = []
    start = 0
    while not spans or start < count:
        left = count - start
        rows = 1 << (max(1, min(left, LARGEST_PART_BYTES // max(1, row_bytes))).bit_length() - 1)
        rows = rows if rows * row_bytes >= SMALLEST_PART_BYTES else left
        spans.append(slice(start, start + rows))
        start += rows
    return spans


def _filled(array: np.ndarray, parts: list[Part]) -> np.ndarray:
    unfilled = array.reshape(-1).view(np.uint8).data  # NumPy refuses this for an array of objects
    for part in parts:
        with part.checked().open("rb") as file:
            unfilled = unfilled[file.readinto(unfilled) :]
    if len(unfilled):
        raise ValueError("An array's parts are shorter than its shape")
    return array


_field_types = cache(get_type_hints)


def _class_of(name: str, expected: Any) -> Any:
    """The stored name only chooses among several. So a class may be moved, and renamed."""
    named = list(_records_in(expected))
    family = [*named]
    for record in family:
        family += record.__subclasses__()
    found = [record for record in family if record.__name__ == name] or named
    if len(set(found)) != 1:
        raise TypeError(f"A stored {name} is no {expected}")
    return found[0]


def _records_in(annotation: Any) -> Iterator[type]:
    for inner in get_args(annotation):
        yield from _records_in(inner)
    is_class = isinstance(annotation, type)
    if is_class and (dataclasses.is_dataclass(annotation) or issubclass(annotation, Section)):
        yield annotation
