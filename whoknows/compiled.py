"""Loops that numba compiles on first use, and that run as plain Python where that is sooner.

Loading numba and its cache takes a third of a second: far longer than the interpreter needs for
one question. A kernel gives the same result either way, provided that it computes in float64 and
int64. numba notices edits to a kernel's own file only, so a kernel calls no other, and takes from
other files only constants that never change.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

Loop = TypeVar("Loop", bound=Callable[..., Any])

_interpreted = ContextVar("interpreted", default=False)


@contextmanager
def interpreted(wanted: bool = True) -> Iterator[None]:
    """Run kernels without numba, for a process that answers one question and ends."""
    token = _interpreted.set(wanted)
    try:
        yield
    finally:
        _interpreted.reset(token)


def kernel(loop: Loop) -> Loop:
    """The loop, compiled. It takes its arguments by position, and does not write to them."""

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        if _interpreted.get():
            return loop(*arguments)
        return _compile(loop)(*map(_read_only, arguments))

    return cast(Loop, run)


@cache
def _compile(loop: Callable[..., Any]) -> Callable[..., Any]:
    from numba import njit

    return njit(nogil=True, cache=True, error_model="numpy")(loop)


def _read_only(argument: Any) -> Any:
    """Arrays are writable after a fit and not after a load. numba would compile once for each."""
    if type(argument) is tuple:
        return tuple(map(_read_only, argument))
    if isinstance(argument, np.ndarray):
        argument = np.ascontiguousarray(argument).view()
        argument.setflags(write=False)
    return argument
