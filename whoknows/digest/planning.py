"""One digest's plan: who gets which of the questions that are due."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import polars as pl

from whoknows.digest import holdout
from whoknows.digest.limits import Limits
from whoknows.history import rows_of
from whoknows.serving.reasons import LEAST_CHANCE, LEAST_CHANCE_WITHOUT_EVIDENCE
from whoknows.storage.asked import DRAWS

# The least chance rises by this factor as a person's weekly cap fills, or else their week would go
# on the first fair questions, and miss the best. A regular who is spared always needs the highest.
FULL_CAP_FACTOR = 30
# A question that nobody is likely to answer unasked may need a request most. It goes to one person
# at a time who knows the subject, holds this share of everyone's chances, and has a light week.
LEAST_SHARE, LIGHT_WEEK = 0.1, 0.5
# The cosine from which a question is like one that a person declined. It is far below what counts
# as evidence, since a second unwanted request does more harm than a missed one.
DECLINED_LIKENESS = 0.2
PAIRS = pl.Schema({"question": pl.Int64(), "person": pl.Int64(), "chance": pl.Float64()})


class Judge(Protocol):
    """Both take rows of the catalogue's questions, and tell of each of its people."""

    def chances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of questions × people: the chance of an answer, given the wait so far."""

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        """Questions × people: whether they have shown that they know the subject."""


def plan(
    limits: Limits, judge: Judge, among: np.ndarray, draws: pl.DataFrame, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `PAIRS` to send, among the people whom the mask keeps, and the new `DRAWS`.

    A question is drawn for or against the holdout when it is first about to be sent. Its own draw
    plays no part in that, so the two groups are alike. The room that it frees goes to others.
    """
    settings, due, drawn = limits.settings, limits.due, []
    is_held = due["id"].is_in(holdout.held_back(draws, limits.as_of).implode())
    pairs = _candidates(limits, judge, due.filter(~is_held)["question"].to_numpy(), among)
    undrawn = holdout.undrawn(due, draws) if settings.holdout else {}
    while True:
        chosen, held = _assign(pairs, limits), []
        for question in chosen["question"]:
            if (id_ := undrawn.pop(question, None)) is not None:
                held_out = holdout.is_drawn(id_, settings.holdout, seed)
                drawn.append((id_, limits.as_of, held_out, settings.holdout, settings.holdout_days))
                held += [question] * held_out
        if not held:
            return chosen, pl.DataFrame(drawn, DRAWS, orient="row")
        pairs = pairs.filter(~pl.col("question").is_in(held))


def _candidates(limits: Limits, judge: Judge, rows: np.ndarray, among: np.ndarray) -> pl.DataFrame:
    """`PAIRS` of these due questions and the people fit to be asked, in the order of asking.

    One who has no real chance, but real evidence, is marked as a `last_resort`.
    """
    people = np.flatnonzero(limits.room * among) if len(rows) else rows
    if not len(people):
        return PAIRS.to_frame().with_columns(last_resort=False)
    used = limits.used[people]
    least = LEAST_CHANCE * FULL_CAP_FACTOR ** np.maximum(used, limits.regulars[people])
    is_unheld = np.isin(rows, limits.due.filter(waiting=0)["question"])
    found, done = [], 0
    for block in judge.chances(rows):
        chances, its_rows = block[:, people], slice(done, done + len(block))
        is_likely = chances >= least
        stands_out = chances > LEAST_SHARE * block.sum(axis=1, keepdims=True)
        at, who = np.nonzero(
            is_likely | stands_out & is_unheld[its_rows, None] & (used < LIGHT_WEEK)
        )
        pairs = pl.DataFrame([rows[its_rows][at], people[who], chances[at, who]], PAIRS)
        pairs = pairs.with_columns(last_resort=~is_likely[at, who])
        found.append(_with_evidence(_willing(pairs, limits), judge))
        done += len(block)
    needs_none = ~pl.col("last_resort") & (pl.col("chance") >= LEAST_CHANCE_WITHOUT_EVIDENCE)
    pairs = _with_spared(pl.concat(found).filter(pl.col("knows") | needs_none), limits)
    return pairs.sort("last_resort", "spared", -pl.col("chance"), "question", "person")


def _assign(pairs: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Each pair in turn is taken if its question has a place left, and its person has room."""
    places, room = dict(limits.due.select("question", "places").rows()), limits.room.tolist()
    taken, placed = [], set()
    rows = pairs.select("question", "person", "last_resort").iter_rows()
    for at, (question, person, last_resort) in enumerate(rows):
        if places[question] and room[person] and not (last_resort and question in placed):
            places[question] -= 1
            room[person] -= 1
            taken.append(at)
            placed.add(question)
    return pairs[taken].select(*PAIRS)


def _willing(pairs: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Without a question's asker, those who have had it or answered it, and those against it."""
    catalogue, rows = limits.catalogue, pairs["question"].unique().to_numpy()
    texts = catalogue.texts.select("asker_id", "title", "tags")[rows]
    topics = limits.volunteers.topic_filter(catalogue)
    unwilling = [topics.unwilling(*facts) for facts in texts.select("title", "tags").rows()]
    by_id = pl.concat(
        [
            limits.due.select("question", "asked").explode("asked"),
            texts.select(question=pl.Series(rows), asked="asker_id"),
        ]
    )
    barred = [
        *zip(by_id["question"], rows_of(by_id["asked"], catalogue.people["id"]), strict=True),
        *_paired(rows, catalogue.answerers_of(rows)),
        *_paired(rows, unwilling),
        *_like_declined(rows, limits),
    ]
    keys = {"question": pl.Int64, "person": pl.Int64}
    return pairs.join(pl.DataFrame(barred, keys, orient="row"), on=[*keys], how="anti")


def _paired(rows: np.ndarray, people: list[list[int]]) -> list[tuple[int, int]]:
    return [(row, person) for row, its in zip(rows.tolist(), people, strict=True) for person in its]


def _like_declined(rows: np.ndarray, limits: Limits) -> Iterator[tuple[int, int]]:
    """Questions, each with a person who said "Not my subject" of a like one."""
    catalogue, declines = limits.catalogue, limits.asks.filter(reply="not_my_subject")
    if declines.is_empty():
        return
    declined = rows_of(declines["question_id"], catalogue.texts["id"])
    people = rows_of(declines["user_id"], catalogue.people["id"])[declined >= 0]
    likeness = catalogue.vectors[rows] @ catalogue.vectors[declined[declined >= 0]].T
    at, decline = (likeness >= DECLINED_LIKENESS).nonzero()
    yield from zip(rows[at].tolist(), people[decline].tolist(), strict=True)


def _with_evidence(pairs: pl.DataFrame, judge: Judge) -> pl.DataFrame:
    rows, at = np.unique(pairs["question"].to_numpy(), return_inverse=True)
    knows = judge.knowing(rows)[at, pairs["person"].to_numpy()] if len(rows) else []
    return pairs.with_columns(knows=pl.Series(knows, dtype=pl.Boolean))


def _with_spared(pairs: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """A regular comes after all others, unless none of them knows or they have had their time."""
    is_regular = pl.col("person").is_in(np.flatnonzero(limits.regulars).tolist())
    another_knows = (pl.col("knows") & ~is_regular).any().over("question")
    escalated = pl.col("question").is_in(limits.due.filter("escalated")["question"].implode())
    return pairs.with_columns(spared=is_regular & another_knows & ~escalated)
