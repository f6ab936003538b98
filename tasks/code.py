"""A fingerprint of the code that a stage runs, so that the cache notices when it changes.

It covers the stage's own lines, every module of whoknows that they lead to by imports, and the
versions of the libraries that those import. Source files are read as text; nothing is imported.
"""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from types import CodeType
from typing import Any

from whoknows.storage.artifacts import digest_of
from whoknows.storage.files import checksum

PACKAGE = Path(str(resources.files("whoknows")))
# A key holds the values of the settings that a stage reads, and an error makes no artifact.
NOT_FOLLOWED = "whoknows.settings", "whoknows.errors"
ALWAYS = "whoknows.storage.codec"
DISTRIBUTIONS = {"sklearn": "scikit-learn", "Stemmer": "pystemmer", "backports": "backports-zstd"}
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


@cache
def fingerprint(function: Callable[..., Any], *modules: str) -> str:
    """`modules` are those that it reaches by name, such as a model's."""
    source = inspect.getsource(function)
    used = (function.__globals__.get(name) for name in _names_in(function.__code__))
    waiting = [ALWAYS, *modules, *_imports(source), *filter(None, map(_module_of, used))]
    waiting += re.findall(r"(whoknows[\w.]+)\.\w+", str(function.__annotations__))
    versions: dict[str, Any] = {}
    while waiting:
        name = waiting.pop()
        if not name.startswith("whoknows."):
            versions[name.partition(".")[0]] = _version(name.partition(".")[0])
        elif name not in versions and not name.startswith(NOT_FOLLOWED) and (read := _read(name)):
            versions[name], imports = read
            waiting += imports
    return digest_of([source, versions])


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


def _module_of(value: Any) -> str | None:
    """A stage may share its name with a variable, and is not code that the function runs."""
    if inspect.ismodule(value):
        return value.__name__
    return value.__module__ if callable(value) else None


def _imports(source: str) -> Iterator[str]:
    """What follows `from x import` may be a module too. If it is not, it has no file."""
    for package, names, module in _IMPORT.findall(source):
        yield package or module
        yield from (f"{package}.{name}" for name in re.findall(r"\w+", names))


@cache
def _read(module: str) -> tuple[list[str], list[str]] | None:
    """The checksums of a module and of the templates beside it, and what it imports."""
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            files = [path, *sorted(path.parent.glob("templates/*"))]
            source = path.read_text("utf-8")
            loaded = stem.glob("*.py") if "iter_modules(__path__)" in source else ()  # by name
            imports = [*_imports(source), *(f"{module}.{file.stem}" for file in loaded)]
            return [*map(checksum, files)], imports
    return None


@cache
def _version(library: str) -> str | None:
    if library not in sys.stdlib_module_names:
        with suppress(metadata.PackageNotFoundError):  # an extra that is not installed
            return metadata.version(DISTRIBUTIONS.get(library, library))
    return None
