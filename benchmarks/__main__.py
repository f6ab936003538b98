"""Remakes the table in docs/performance.md: all of it, or the parts that are named."""

import importlib
import platform
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.harness import table
from whoknows.work import cores

PARTS = "released", "solver", "topics", "embeddings", "parse", "retrieval", "commands", "scale"
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
START, END = "<!-- make bench -->\n", "<!-- end -->"


def machine() -> str:
    processors = Path("/proc/cpuinfo")
    named = processors.exists() and re.search(r"model name\s*: (.*)", processors.read_text())
    return (
        f"{named[1] if named else platform.machine()}, {cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


def main(parts: list[str]) -> None:
    for part in parts:
        # A process each, so that one part's memory and caches do not flatter or burden the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            measured = table(
                pool.submit(importlib.import_module(f"benchmarks.{part}").measure).result()
            )
        print(measured, flush=True)
        PAGE.write_text(with_part(PAGE.read_text(), part, measured))


def with_part(page: str, part: str, measured: str) -> str:
    """The page with one part's rows replaced. A row in bold heads each part."""
    before, old, after = re.split(f"{START}|{END}", page)
    _, *pieces = re.split(r"^\| \*\*(\w+)\*\* \| \| \| \|\n", old.rstrip() + "\n", flags=re.M)
    header, rule, rows = measured.split("\n", 2)
    parts = dict(zip(pieces[::2], pieces[1::2], strict=True)) | {part: f"{rows}\n"}
    body = "".join(f"| **{name}** | | | |\n{parts[name]}" for name in PARTS if name in parts)
    return f"{before}{START}Machine: {machine()}.\n\n{header}\n{rule}\n{body}\n{END}{after}"


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
