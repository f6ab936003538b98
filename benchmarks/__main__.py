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

PARTS = "solver", "topics", "parse", "retrieval", "commands", "scale"
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TABLE = re.compile(r"(?<=<!-- make bench -->\n).*(?=<!-- end -->)", re.S)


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
            measured = table(pool.submit(importlib.import_module(f"benchmarks.{part}").measure).result())
        print(measured, flush=True)
        header, rule, *rows = measured.splitlines()
        page = PAGE.read_text()
        kept = dict(re.findall(r"^\| \*\*(\w+)\*\* \| \| \| \|\n((?:\| (?!\*\*\w+\*\* \| \|).*\n)*)", page, re.M))
        kept[part] = "".join(f"{row}\n" for row in rows)
        body = "".join(f"| **{name}** | | | |\n{kept[name]}" for name in PARTS if name in kept)
        fresh = f"Machine: {machine()}.\n\n{header}\n{rule}\n{body}\n"
        PAGE.write_text(TABLE.sub(lambda _: fresh, page))  # noqa: B023


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
