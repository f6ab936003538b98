"""What each group of signals adds to the router."""

import numpy as np
import polars as pl

from whoknows.history import History
from whoknows.measures.ranks import best_ranks
from whoknows.models.router.evidence import Evidence
from whoknows.models.router.examples import BLOCK, first_held_out, lessons_of, who_answered
from whoknows.models.router.knowledge import Knowledge
from whoknows.models.router.posts import Posts
from whoknows.models.router.ranker import Ranker
from whoknows.models.router.signals import GROUPS, Signals
from whoknows.models.router.training import train
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads, progress


def gains_by_group(
    past: History, history: History, rows: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    """For each group and question: the router's reciprocal rank, less that of one without it.

    All are fitted to `past`, and replay the history's `rows`. They share one shortlist, and differ
    only in their order within it, so signals are read once.
    """
    posts = Posts.of(history)
    rankers = _rankers(past, settings)
    evidence, knowledge = Evidence.of(posts), Knowledge.fit(posts, past.answers.height, settings)
    answered = history.answered()

    def reciprocal_ranks(block: slice) -> np.ndarray:
        questions = history.questions[rows[block]].known_at(pl.col("created"))
        signals = Signals.of(evidence, knowledge, questions, settings.router.shortlist)
        right = who_answered(answered, rows[block], signals.people)
        listed = np.flatnonzero(right.any(axis=1))
        reciprocals = np.zeros((len(rankers), len(right)))
        signals, right = signals[listed], right[listed]
        for row, ranker in zip(reciprocals, rankers, strict=True):
            row[listed] = 1 / best_ranks(ranker.merits(signals), right)
        return reciprocals

    parts = in_threads(reciprocal_ranks, blocks(len(rows), BLOCK), "Weighing signals")
    whole, *without = np.hstack([np.empty((len(rankers), 0)), *parts])
    return {group: whole - ranks for group, ranks in zip(GROUPS, without, strict=True)}


def _rankers(past: History, settings: Settings) -> list[Ranker]:
    """The whole ranker, then one without each group. A group that the source lacks adds nothing."""
    posts, held_out = Posts.of(past), first_held_out(past)
    lessons, _ = lessons_of(posts, Evidence.of(posts), settings)
    names, values = lessons.signals.names, lessons.signals.values
    present = {name.partition(":")[0] for at, name in enumerate(names) if values[:, at].any()}
    whole = train(lessons, held_out, settings).ranker
    return [whole] + [
        train(lessons.without(group), held_out, settings).ranker if group in present else whole
        for group in progress(GROUPS, "Training without each group of signals")
    ]
