"""Query likelihood against bm25s on the same profiles, each down to a sorted top ten."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, best_seconds, table
from benchmarks.library_bm25 import bm25_index, token_lists
from benchmarks.routing_quality import community_of
from tests.communities import encode
from whoknows.history import History
from whoknows.measures.ranks import take_best
from whoknows.models.retrieval.language import QueryLikelihood
from whoknows.settings import Settings
from whoknows.work import blocks

SITES = "physics", "devops"
QUESTIONS = 5000
TOP = 10
SCORES_AT_ONCE = 1_500_000  # a block stays in the cache between scoring and ranking
ROUNDS = 9


def compare(site: str, history: History) -> Iterator[Row]:
    """One thread each. Both sides start from word numbers, and an index that is built."""
    worded = np.flatnonzero(np.diff(history.questions.words.indptr))
    questions = history.questions[worded[-QUESTIONS:]]
    model, tokens = QueryLikelihood.fit(history, Settings()), token_lists(questions.words)

    parts = [questions[rows] for rows in blocks(len(tokens), SCORES_AT_ONCE // len(history.people))]

    def rank() -> None:
        for part in parts:
            take_best(model.score(part), TOP)

    for backend in "numpy", "numba":
        index = bm25_index(model.profiles.counts(), backend)
        retrieve = partial(index.retrieve, tokens, k=TOP, show_progress=False)
        # In turns, since the machine's speed drifts.
        rounds = range(ROUNDS if backend == "numba" else 2)
        times = [(best_seconds(rank, 1), best_seconds(retrieve, 1)) for _ in rounds]
        ours, theirs = len(questions) / np.min(times, axis=0)
        yield Row(
            f"Query likelihood against bm25s with its {backend} back end, {site}",
            f"{ours / theirs:.2f}× ({ours:,.0f} and {theirs:,.0f} questions a second)",
            "at least 1×",
            ours >= theirs,
        )


def measure() -> list[Row]:
    return [row for site in SITES for row in compare(site, encode(community_of(site))[0])]


if __name__ == "__main__":
    print(table(measure()))
