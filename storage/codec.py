"""Dataclasses of arrays and frames as Parquet files plus a JSON outline. No pickle.

The outline mirrors the value. Plain values stand in it as they are; anything else is an object
with a `kind`. Libraries load only when a value needs them, which keeps cached runs light.
"""

import dataclasses
import pkgutil
import re
from datetime import datetime
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.settings.section import Section

Outline = Any

PAGE_ROWS = 1 << 20


def write(value: Any, folder: Path, name: str = "value") -> Outline:
    """Write the value's arrays and frames into the folder, in files named after their fields."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [write(item, folder, f"{name}.{n}") for n, item in enumerate(value)]
        case tuple():
            return {"kind": "tuple", "items": write(list(value), folder, name)}
        case dict():
            return {"kind": "dict", "items": _write_parts(value, folder, name)}
        case datetime():
            return {"kind": "time", "text": value.isoformat()}
        case bytes():
            (folder / f"{name}.bin").write_bytes(value)
            return {"kind": "bytes", "file": f"{name}.bin"}
        case Section():
            fields = value.model_dump(mode="json")
            return {"kind": "settings", "class": _class_name(value), "fields": fields}
        case _ if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            items = _write_parts(fields, folder, name)
            return {"kind": "object", "class": _class_name(value), "items": items}
    return _write_data(value, folder, name)


def read(outline: Outline, folder: Path) -> Any:
    def parts() -> dict[str, Any]:
        return {key: read(item, folder) for key, item in outline["items"].items()}

    def frame() -> Any:
        import polars as pl

        return pl.read_parquet(folder / outline["file"], glob=False)

    if isinstance(outline, list):
        return [read(item, folder) for item in outline]
    if not isinstance(outline, dict):
        return outline
    match outline["kind"]:
        case "tuple":
            return tuple(read(outline["items"], folder))
        case "dict":
            return parts()
        case "time":
            return datetime.fromisoformat(outline["text"])
        case "bytes":
            return (folder / outline["file"]).read_bytes()
        case "frame":
            return frame().rechunk()
        case "series":
            return frame().to_series().rechunk()
        case "array" if outline["pages"]:
            return _copy_pages(outline, folder)
        case "array":
            return frame().to_series().to_numpy(writable=True).reshape(outline["shape"])
        case "csr":
            from scipy import sparse

            return sparse.csr_array(tuple(parts().values()), shape=tuple(outline["shape"]))
        case "settings":
            return _our_class(outline["class"]).model_validate(outline["fields"])
    return _our_class(outline["class"])(**parts())


def note_in(outline: Outline) -> str | None:
    """The `note` field of a stored dataclass, if it has one."""
    is_object = isinstance(outline, dict) and outline["kind"] == "object"
    return outline["items"].get("note") if is_object else None


def _write_parts(items: dict[str, Any], folder: Path, name: str) -> dict[str, Outline]:
    """A key that would not be safe in a file's name is replaced there by its number."""
    prefix = "" if name == "value" else f"{name}."
    return {
        key: write(item, folder, prefix + (key if re.fullmatch(r"[a-z_-]+", key) else str(number)))
        for number, (key, item) in enumerate(items.items())
    }


def _write_data(value: Any, folder: Path, name: str) -> Outline:
    import numpy as np
    import polars as pl
    from scipy import sparse

    file = f"{name}.parquet"
    match value:
        case np.generic():
            return value.item()
        case pl.DataFrame() | pl.Series():
            frame = value if isinstance(value, pl.DataFrame) else value.to_frame()
            # Fixed row groups: the bytes must not depend on how the frame was chunked.
            frame.rechunk().write_parquet(
                folder / file, compression="lz4", statistics=False, row_group_size=1 << 16
            )
            return {"kind": "frame" if frame is value else "series", "file": file}
        case np.ndarray():
            pages = _write_array(value, folder / file)
            layout = {"shape": list(value.shape), "dtype": value.dtype.str, "pages": pages}
            return {"kind": "array", "file": file, **layout}
        case sparse.csr_array():
            arrays = {"data": value.data, "indices": value.indices, "indptr": value.indptr}
            items = _write_parts(arrays, folder, name)
            return {"kind": "csr", "items": items, "shape": list(map(int, value.shape))}
    raise TypeError(f"{name}: a {type(value).__name__} cannot be stored")


def _write_array(array: Any, path: Path) -> list[list[int]] | None:
    """One plain column. Returns the offset and size of each page, if they can be copied out.

    Parquet keeps numbers of 4 or 8 bytes just as they lie in memory, and copying them is several
    times quicker than decoding.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    column = pa.array(array.ravel())
    pq.write_table(
        pa.table([column], schema=pa.schema([pa.field("value", column.type, nullable=False)])),
        path,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        row_group_size=PAGE_ROWS,
        max_rows_per_page=PAGE_ROWS,
        data_page_size=2 * PAGE_ROWS * array.itemsize,
    )
    if array.itemsize < 4 or not array.size or array.dtype.str[0] != "<":
        return None
    metadata, pages = pq.read_metadata(path), []
    for group in range(metadata.num_row_groups):  # each is a header and then one page
        chunk = metadata.row_group(group).column(0)
        size = chunk.num_values * array.itemsize
        pages.append([chunk.data_page_offset + chunk.total_compressed_size - size, size])
    return pages


def _copy_pages(outline: Outline, folder: Path) -> Any:
    import numpy as np

    array = np.empty(outline["shape"], outline["dtype"])
    unfilled = array.reshape(-1).view(np.uint8).data
    with (folder / outline["file"]).open("rb") as file:
        for offset, size in outline["pages"]:
            file.seek(offset)
            unfilled = unfilled[file.readinto(unfilled[:size]) :]
    return array


def _class_name(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__qualname__}"


def _our_class(name: str) -> Any:
    """Opening a stored value builds this package's own records, and runs nothing else."""
    if re.fullmatch(r"whoknows(\.[a-z]\w*)+:\w+", name):
        found = pkgutil.resolve_name(name)
        ours = isinstance(found, type) and found.__module__ == name.partition(":")[0]
        if ours and (dataclasses.is_dataclass(found) or issubclass(found, Section)):
            return found
    raise WhoknowsError(f"A stored file names {name}, which is no record of whoknows. Run again.")
