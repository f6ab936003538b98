import asyncio

from whoknows.serving.requests import BadRequest, Question
from whoknows.web.batching import LONG, Batcher


class Echo:
    def __init__(self):
        self.batches = []

    def route(self, questions, top, model):
        self.batches.append(titles := [question.title for question in questions])
        if "bad" in titles:
            raise BadRequest("bad")
        return [f"{title} {top}" for title in titles]


def route_together(directory, *asked):
    async def run():
        batcher = Batcher()
        routings = (batcher.route(directory, Question(**one), top, "router") for one, top in asked)
        return await asyncio.gather(*routings, return_exceptions=True)

    return asyncio.run(run())


def test_like_questions_share_a_batch_and_each_gets_its_own_reply():
    a, b, c = ({"title": title} for title in "abc")
    long = {"title": "long", "body": "x" * (LONG + 1)}
    replies = route_together(directory := Echo(), (a, 5), (b, 3), (long, 5), (c, 5))
    assert replies == ["a 5", "b 3", "long 5", "c 5"]
    assert sorted(directory.batches) == [["a", "c"], ["b"], ["long"]]


def test_one_mistake_fails_no_other_question():
    first, bad, last = route_together(Echo(), *(({"title": t}, 5) for t in ("a", "bad", "c")))
    assert (first, type(bad), last) == ("a 5", BadRequest, "c 5")
