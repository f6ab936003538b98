"""Long jobs: progress bars, blocks and threads."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

# A worker that waited for its own pool could wait for ever.
_in_pool = ContextVar("in_pool", default=False)


def progress(items: Iterable[Any] | None, label: str, **options: Any) -> Any:
    """A tqdm bar on standard error, shown only in a terminal and only after a second."""
    if isinstance(items, list) and len(items) <= 1:
        return items  # importing tqdm would slow a single question
    from tqdm import tqdm

    return tqdm(items, label, disable=None, delay=1, leave=False, **options)


def cores() -> int:
    """The cores this process may use. `OMP_NUM_THREADS` lowers it, as it does for BLAS."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable or 1, int(limit)) if limit.isdigit() else usable or 1)


def release_memory() -> None:
    """After a long job, cycles can hold its arrays, and glibc keeps gigabytes that were freed."""
    import ctypes

    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_threads(
    function: Callable[[Item], Output], items: Sequence[Item], label: str | None = None
) -> list[Output]:
    """Map over all cores, in order. It pays for work that releases the interpreter's lock."""
    if len(items) <= 1 or _in_pool.get():
        return [function(item) for item in items]
    with one_blas_thread():
        outputs = _pool(cores(), os.getpid()).map(function, items)
        return list(progress(outputs, label, total=len(items)) if label else outputs)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """New threads take milliseconds to spread over the cores. A forked process needs its own."""
    return ThreadPoolExecutor(threads, "whoknows", _in_pool.set, (True,))


def one_blas_thread() -> AbstractContextManager[Any]:
    """Our own threads fill the cores, and BLAS rounds differently on each number of its own."""
    import numpy  # noqa: F401  (only a library that is loaded can be limited)

    return _thread_pools("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")


@cache
def _thread_pools(with_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, so the search is repeated once that is loaded."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
