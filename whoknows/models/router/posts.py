"""Questions, answers and comments as one series of posts, in order of time."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from whoknows.asof.moments import DAY, microseconds
from whoknows.history import History, rows_of
from whoknows.models.candidates import arrived_by
from whoknows.models.outcomes import first_answer_times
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
        asked = microseconds(history.questions.table["created"])
        parts = (
            _questions(history, start.questions),
            _answers(history, start.answers, asked),
            _comments(history, start.comments, asked, people),
        )
        order = np.argsort(np.concatenate([part.time for part in parts]), kind="stable")
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column)[order] for column in columns))

    def __len__(self) -> int:
        return len(self.time)

    def continued(self, kept: int, later: "Posts") -> "Posts":
        """The first so many of these posts, and then the later ones."""
        columns = zip(vars(self).values(), vars(later).values(), strict=True)
        return Posts(*(np.append(ours[:kept], theirs) for ours, theirs in columns))

    def rows(self, part: slice, *kinds: Kind) -> np.ndarray:
        """The rows in a part that are of these kinds."""
        return part.start + np.flatnonzero(np.isin(self.kind[part], kinds))


def _questions(history: History, start: int) -> Posts:
    table = history.questions.table[start:]
    time, count = microseconds(table["created"]), table.height
    nobody, at_once = np.full(count, -1, np.int32), np.zeros(count, np.float32)
    return Posts(
        time=time,
        kind=np.full(count, Kind.QUESTION, np.int8),
        question=np.arange(start, start + count, dtype=np.int32),
        answer=nobody,
        person=_if_arrived(rows_of(table["asker_id"], history.people), time, history),
        mentioned=nobody,
        delay=at_once,
        waited=at_once,
    )


def _answers(history: History, start: int, asked: np.ndarray) -> Posts:
    """The earlier answers in their threads decide which of them came first."""
    question, person = (history.answers[name].to_numpy() for name in ("question", "person"))
    time, rows = microseconds(history.answers["created"]), np.arange(start, len(question))
    related = np.flatnonzero(np.isin(question, question[start:], kind="table"))
    pairs = question[related].astype(np.int64) * len(history.people) + person[related]
    firsts = related[np.unique(pairs, return_index=True)[1]]
    question, person, time = question[start:], person[start:], time[start:]
    askers = rows_of(history.questions.table["asker_id"].gather(question), history.people)
    kind = np.where(np.isin(rows, firsts, kind="table"), Kind.ANSWER, Kind.FURTHER_ANSWER)
    return Posts(
        time=time,
        kind=np.where(person == askers, Kind.OWN_ANSWER, kind).astype(np.int8),
        question=question,
        answer=rows.astype(np.int32),
        person=person,
        mentioned=np.full(len(rows), -1, np.int32),
        delay=_days(time - asked[question]),
        waited=_days(first_answer_times(history)[question] - asked[question]),
    )


def _comments(history: History, start: int, asked: np.ndarray, people: People) -> Posts:
    comments = history.comments[start:]
    time, question = microseconds(comments["created"]), comments["question"].to_numpy()
    by_asker = (
        history.questions.table["asker_id"].gather(question).eq_missing(comments["author_id"])
    )
    some = (comments["mentions"].list.len() > 0).arg_true().to_numpy()
    rows, named = people.mentioned(comments["mentions"].gather(some))
    known = _if_arrived(named, time[some[rows]], history) >= 0
    mentioned = np.full(comments.height, -1, np.int32)
    mentioned[some[rows[known]][::-1]] = named[known][::-1]  # backwards, so that the first stays
    return Posts(
        time=time,
        kind=np.where(by_asker, Kind.FOLLOW_UP, Kind.COMMENT).astype(np.int8),
        question=question,
        answer=np.full(comments.height, -1, np.int32),
        person=_if_arrived(rows_of(comments["author_id"], history.people), time, history),
        mentioned=mentioned,
        delay=_days(time - asked[question]),
        waited=np.zeros(comments.height, np.float32),
    )


def _if_arrived(people: np.ndarray, times: np.ndarray, history: History) -> np.ndarray:
    """Each person, or -1 if they had not answered before the time beside them."""
    return np.where(people < arrived_by(history, times), people, -1)


def _days(spans: np.ndarray) -> np.ndarray:
    return (spans / DAY).astype(np.float32)
