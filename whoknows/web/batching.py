"""Questions that arrive together are ranked together, which costs little more than one."""

import asyncio

from fastapi.concurrency import run_in_threadpool

from whoknows.serving.advisor import Routing
from whoknows.serving.requests import Question
from whoknows.web.directory import Directory

LONG = 20_000  # characters. A longer question goes alone, so that it holds up no other.

_Alike = tuple[Directory, int, str]  # with `top` and `model`
_Waiting = list[tuple[Question, asyncio.Future[Routing]]]


class Batcher:
    """No question waits for company: a batch is those that came while the last one was ranked."""

    def __init__(self) -> None:
        self._waiting: dict[_Alike, _Waiting] = {}
        self._rankers: set[asyncio.Task[None]] = set()  # the loop alone would not keep them alive

    async def route(
        self, directory: Directory, question: Question, top: int, model: str
    ) -> Routing:
        if len(question.body or "") > LONG:
            return (await run_in_threadpool(directory.route, [question], top, model))[0]
        alike, routing = (directory, top, model), asyncio.get_running_loop().create_future()
        if alike not in self._waiting:
            self._waiting[alike] = []
            self._rankers.add(ranker := asyncio.create_task(self._rank_all(alike)))
            ranker.add_done_callback(self._rankers.discard)
        self._waiting[alike].append((question, routing))
        return await asyncio.shield(routing)

    async def _rank_all(self, alike: _Alike) -> None:
        while batch := self._waiting[alike]:
            self._waiting[alike] = []
            await self._rank(batch, alike)
        del self._waiting[alike]

    async def _rank(self, batch: _Waiting, alike: _Alike) -> None:
        directory, top, model = alike
        questions, futures = zip(*batch, strict=True)
        try:
            routings = await run_in_threadpool(directory.route, questions, top, model)
        except Exception as error:
            if len(batch) == 1:
                return futures[0].set_exception(error)
            for one in batch:  # one client's mistake must not fail the others
                await self._rank([one], alike)
        else:
            for future, routing in zip(futures, routings, strict=True):
                future.set_result(routing)
        return None
