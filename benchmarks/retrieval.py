"""Query likelihood against bm25s on the same profiles, each down to a sorted top ten."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, best_seconds, real, table, tokenised
from whoknows.flows.reading import encode
from whoknows.history import History, Questions
from whoknows.measures.ranks import take_best
from whoknows.models.outcomes import TOP
from whoknows.models.retrieval.bm25 import bm25_index
from whoknows.models.retrieval.language import QueryLikelihood
from whoknows.settings import Settings
from whoknows.work import blocks

SITES = {"physics": "physics-2018.7z", "devops": "devops-2020.7z"}
QUESTIONS = 5000
BLOCK = 1000


def history_of(source: str) -> History:
    with tokenised(real(source)) as (run, posts):
        return run.result(encode(run, posts, for_replay=True).history).load(History)


def token_lists(questions: Questions) -> list[list[int]]:
    words = questions.words.tolil()
    pairs = zip(words.rows, words.data, strict=True)
    return [np.repeat(row, np.array(counts, int)).tolist() for row, counts in pairs]


def compare(site: str, history: History) -> Iterator[Row]:
    """One thread each. Both sides start from word numbers and an index that is already built."""
    worded = np.flatnonzero(np.diff(history.questions.words.indptr))
    questions = history.questions[worded[-QUESTIONS:]]
    model, tokens = QueryLikelihood.fit(history, Settings()), token_lists(questions)

    def rank() -> None:
        for rows in blocks(len(questions), BLOCK):
            take_best(model.score(questions[rows]), TOP)

    def rate_of_bm25s(backend: str) -> float:
        index = bm25_index(model.profiles.counts(), backend=backend)
        return len(tokens) / best_seconds(
            lambda: index.retrieve(tokens, k=TOP, show_progress=False)
        )

    ours = len(questions) / best_seconds(rank)
    for backend, name in ("numpy", "bm25s"), ("numba", "bm25s with its optional numba back end"):
        theirs, is_default = rate_of_bm25s(backend), backend == "numpy"
        yield Row(
            f"Query likelihood against {name}, {site}",
            f"{ours / theirs:.2f}× ({ours:,.0f} and {theirs:,.0f} questions a second)",
            "at least 1×" if is_default else "",
            ours >= theirs if is_default else None,
        )


def measure() -> list[Row]:
    return [row for site, source in SITES.items() for row in compare(site, history_of(source))]


if __name__ == "__main__":
    print(table(measure()))
