"""Work on the next items of a stream, while the one before them is in use."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from whoknows.work import Item, Output, cores

MOST_AHEAD = 4  # each holds a batch's text in memory


def one_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def mapped_ahead(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """In order, on several cores."""
    threads = min(cores(), MOST_AHEAD)
    coming: deque[Future[Output]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
