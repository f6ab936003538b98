"""Questions, answers and comments as one series of posts, in order of time."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from whoknows.asof.moments import DAY, microseconds
from whoknows.history import History, rows_of
from whoknows.models.candidates import arrived_by
from whoknows.models.router.people import People


class Kind(IntEnum):
    QUESTION = 0
    ANSWER = 1  # a person's first answer to someone else's question
    FURTHER_ANSWER = 2
    OWN_ANSWER = 3
    COMMENT = 4
    FOLLOW_UP = 5  # a comment by the asker


class Sizes(NamedTuple):
    """How many rows of each of the history's tables come before some moment."""

    questions: int
    answers: int
    comments: int

    @classmethod
    def of(cls, history: History) -> "Sizes":
        return cls(len(history.questions), history.answers.height, history.comments.height)

    @classmethod
    def before(cls, history: History, moment: int) -> "Sizes":
        tables = history.questions.table, history.answers, history.comments
        return cls(*(int(microseconds(table["created"]).searchsorted(moment)) for table in tables))


@dataclass(frozen=True)
class Posts:
    """One row per post. Nothing in a row depends on a later post, so the arrays only grow."""

    time: np.ndarray  # microseconds
    kind: np.ndarray
    question: np.ndarray  # a row of the history's questions
    answer: np.ndarray  # a row of its answers, or -1
    person: np.ndarray  # the author, or -1 if they had never answered by then
    mentioned: np.ndarray  # the first person whom a comment mentions, likewise
    delay: np.ndarray  # days since the question was asked
    waited: np.ndarray  # for an answer, the days that its question waited for the first one

    @classmethod
    def of(cls, history: History, people: People, start: Sizes) -> "Posts":
        """The posts from `start` on."""
        table, row = history.questions.table, pl.int_range(pl.len(), dtype=pl.Int32)
        questions = table.select("created", question=row, author_id="asker_id")[start.questions :]
        posts = pl.concat(
            [
                _by_people(questions, history).with_columns(kind=Kind.QUESTION.value),
                _answers(history, start.answers),
                _comments(history, people, start.comments),
            ],
            how="diagonal",
        ).sort("created", maintain_order=True)
        posts = posts.hstack(table.select("asker_id", asked="created")[posts["question"]])
        time, asked = microseconds(posts["created"]), microseconds(posts["asked"])
        kind = posts["kind"].to_numpy().astype(np.int8)
        own = (posts["author_id"] == posts["asker_id"]).fill_null(False).to_numpy()
        answer = posts["answer"].fill_null(-1).to_numpy()
        kind[own & (answer >= 0)] = Kind.OWN_ANSWER
        kind[own & (kind == Kind.COMMENT)] = Kind.FOLLOW_UP
        spans = np.stack([time, microseconds(posts["first"])]) - asked
        delay, waited = (spans.clip(0) / DAY).astype(np.float32)
        question, person = posts["question"].to_numpy(), posts["person"].to_numpy()
        mentioned = posts["mentioned"].fill_null(-1).to_numpy()
        return cls(time, kind, question, answer, person, mentioned, delay, waited)

    def __len__(self) -> int:
        return len(self.time)

    def continued(self, kept: int, later: "Posts") -> "Posts":
        """The first so many of these posts, and then the later ones."""
        columns = zip(vars(self).values(), vars(later).values(), strict=True)
        return Posts(*(np.append(ours[:kept], theirs) for ours, theirs in columns))

    def rows(self, part: slice, *kinds: Kind) -> np.ndarray:
        """The rows in a part that are of these kinds."""
        return part.start + np.flatnonzero(np.isin(self.kind[part], kinds))


def _by_people(posts: pl.DataFrame, history: History) -> pl.DataFrame:
    person = rows_of(posts["author_id"], history.people)
    arrived = person < arrived_by(history, microseconds(posts["created"]))
    return posts.with_columns(person=np.where(arrived, person, -1))


def _comments(history: History, people: People, start: int) -> pl.DataFrame:
    comments = history.comments[start:]
    some = (comments["mentions"].list.len() > 0).arg_true().to_numpy()
    rows, named = people.mentioned(comments["mentions"].gather(some))
    known = named < arrived_by(history, microseconds(comments["created"])[some[rows]])
    mentioned = np.full(comments.height, -1, np.int32)
    mentioned[some[rows[known]][::-1]] = named[known][::-1]
    comments = _by_people(comments.drop("mentions"), history)
    return comments.with_columns(kind=Kind.COMMENT.value, mentioned=mentioned)


def _answers(history: History, start: int) -> pl.DataFrame:
    """The answers from `start` on, each with the time of its question's `first`."""
    answers = history.answers.select(
        "question", "person", "created", answer=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    is_first = pl.struct("question", "person").is_first_distinct()
    answers = (
        answers.filter(pl.col("question").is_in(answers["question"][start:].implode()))
        .with_columns(
            first=pl.col("created").min().over("question"),
            kind=pl.when(is_first).then(Kind.ANSWER.value).otherwise(Kind.FURTHER_ANSWER.value),
        )
        .filter(pl.col("answer") >= start)
    )
    return answers.with_columns(author_id=history.people.gather(answers["person"]))
