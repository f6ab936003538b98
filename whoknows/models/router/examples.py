"""What the ranker learns from: past questions, as they would have reached the router."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.moments import DAY, microseconds
from whoknows.history import History, Questions
from whoknows.models.router.evidence import Evidence
from whoknows.models.router.knowledge import Knowledge
from whoknows.models.router.posts import Posts
from whoknows.models.router.signals import Signals
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads

BLOCK = 256  # questions
FIRST_SHARE = 0.1  # the oldest questions have too little before them to teach anything
HELD_OUT, MOST_HELD_OUT = 0.15, 1500
GROWTH = 1.8  # `Knowledge` is fitted again each time the history has grown by this factor


@dataclass(frozen=True)
class Lessons:
    """Shortlists, oldest first. One that missed the real answerer stays as it is."""

    rows: np.ndarray  # each question's row in the history
    signals: Signals
    answered: np.ndarray  # questions × places

    @classmethod
    def of(
        cls,
        history: History,
        evidence: Evidence,
        rows: np.ndarray,
        knowledge: Knowledge,
        settings: Settings,
    ) -> "Lessons":
        """Lessons from some questions. `knowledge` must have been fitted before all of them."""
        questions = in_mixed_situations(history.questions[rows], rows, settings.seed)
        read = partial(Signals.of, evidence, knowledge, size=settings.router.shortlist)
        # Laid out whole and filled in place, as this is the bulk of a fit's memory.
        signals = read(questions[:1])[np.zeros(len(rows), int)]

        def fill(block: slice) -> None:
            part = read(questions[block])
            signals.people[block], signals.values[block] = part.people, part.values

        in_threads(fill, blocks(len(rows), BLOCK), "Reading signals")
        return cls(rows, signals, who_answered(history.answered(), rows, signals.people))

    @classmethod
    def stack(cls, parts: list["Lessons"]) -> "Lessons":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.rows for part in parts]),
            Signals.stack([part.signals for part in parts]),
            np.concatenate([part.answered for part in parts]),
        )

    def __getitem__(self, kept: slice | np.ndarray) -> "Lessons":
        return Lessons(self.rows[kept], self.signals[kept], self.answered[kept])

    def without(self, group: str) -> "Lessons":
        return replace(self, signals=self.signals.without(group))


def who_answered(answered: sparse.csr_array, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For the questions at `rows`: whether each person on their shortlists answered."""
    cells = np.repeat(rows, people.shape[1]), np.maximum(people, 0).ravel()
    return (answered[cells].reshape(people.shape) > 0) & (people >= 0)


def first_held_out(history: History) -> int:
    """The row from which questions calibrate and validate the ranker."""
    count = len(history.questions)
    return count - min(MOST_HELD_OUT, math.ceil(count * HELD_OUT))


def lessons_of(posts: Posts, evidence: Evidence, settings: Settings) -> tuple[Lessons, Knowledge]:
    """Lessons from the latest questions, and the knowledge that the last of them saw."""
    history = posts.history
    count, held_out = len(history.questions), first_held_out(history)
    # A question that no candidate answered says nothing about order. Calibration needs it, though.
    wanted = np.arange(count) >= held_out
    wanted[posts.question[evidence.arrivals[posts.person] < posts.asked[posts.question]]] = True
    start = min(held_out, max(int(count * FIRST_SHARE), held_out - settings.router.questions))
    parts = []
    while start < count:
        stop = min(count, max(int(start * GROWTH), start + 50))
        if len(rows := start + np.flatnonzero(wanted[start:stop])):
            earlier = history.answers["created"] < history.questions.table["created"][start]
            knowledge = Knowledge.fit(posts, int(earlier.sum()), settings)
            parts.append(Lessons.of(history, evidence, rows, knowledge, settings))
        start = stop
    return Lessons.stack(parts), knowledge


def in_mixed_situations(questions: Questions, rows: np.ndarray, seed: int) -> Questions:
    """Each question in one of the situations that users meet.

    Half are whole, and scored as they are asked. Of the others, most meet a state that is hours
    or weeks old, some lack their time, tags or asker, and some are a bare title.
    """
    count = len(questions)
    generator = np.random.default_rng(seed)

    def draw() -> np.ndarray:
        """By row, so that a question's situation does not depend on which others are lessons."""
        return generator.spawn(1)[0].random(rows[-1] + 1)[rows]

    altered = draw() < 0.5

    def some(share: float) -> np.ndarray:
        return altered & (draw() < share)

    def unless_hidden(name: str, share: float, blank: list[str] | None = None) -> pl.Expr:
        return pl.when(pl.Series(~(bare | some(share)))).then(name).otherwise(blank)

    bare = some(0.25)
    stalest = np.where(bare, 3, 60)
    days_stale = some(0.8) * 0.02 * (stalest / 0.02) ** draw()
    known_at = microseconds(questions.table["created"]) - (days_stale * DAY).astype(np.int64)
    table = questions.table.with_columns(
        unless_hidden("created", 0.1),
        unless_hidden("asker_id", 0.15),
        unless_hidden("tags", 0.15, blank=[]),
    )
    texts = sparse.vstack([questions.words, questions.title_words], format="csr")
    words = texts[np.arange(count) + count * bare]
    return replace(questions, table=table, words=words).known_at(pl.Series(known_at))
