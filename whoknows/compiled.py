"""Loops that numba compiles on first use, and that run as plain Python where that is sooner.

Loading numba and its cache takes a third of a second: far longer than the interpreter needs for
one question. A kernel gives the same result either way, provided that it computes in float64 and
int64. numba notices edits to a kernel's own file only, so a kernel calls no other, and takes from
other files only constants that never change. An unsigned index spares numba a check for a minus
sign, which shows in the innermost loops.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np

Loop = TypeVar("Loop", bound=Callable[..., Any])

_interpreted = ContextVar("interpreted", default=False)
_compiling = Lock()


@contextmanager
def interpreted(wanted: bool = True) -> Iterator[None]:
    """Run kernels without numba, for a process that has little to do and then ends."""
    token = _interpreted.set(wanted)
    try:
        yield
    finally:
        _interpreted.reset(token)


def kernel(loop: Loop) -> Loop:
    """The loop, compiled. It takes its arguments by position, and does not write to them."""
    compiled: Any = None

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        nonlocal compiled
        if _interpreted.get():
            return loop(*arguments)
        if compiled:
            with suppress(TypeError):  # new types, or an array that is not contiguous
                return compiled(*arguments)
        arguments = _read_only(arguments)
        with _compiling:
            compiled = _compile(loop, compiled, arguments)
        return compiled(*arguments)

    return cast(Loop, run)


def _compile(loop: Callable[..., Any], compiled: Any, arguments: tuple) -> Any:
    """Arrays are writable or not by how they were made, and numba would compile for each mix.

    Compiled for read-only ones, and then told to compile no more, it takes either.
    """
    from numba import njit, typeof

    known, signature = compiled.signatures if compiled else [], tuple(map(typeof, arguments))
    if signature in known:
        return compiled
    return njit([*known, signature], nogil=True, cache=True, error_model="numpy")(loop)


def _read_only(argument: Any) -> Any:
    if type(argument) is tuple:
        return tuple(map(_read_only, argument))
    if isinstance(argument, np.ndarray):
        argument = np.ascontiguousarray(argument).view()
        argument.setflags(write=False)
    return argument
