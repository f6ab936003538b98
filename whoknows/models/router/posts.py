"""A history's posts on its timeline, from which the router's tallies are built."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.history import History, rows_of
from whoknows.models.router.timeline import Timeline


@dataclass(frozen=True)
class Posts:
    history: History
    timeline: Timeline
    askers: pl.Series  # sorted
    # Per question:
    asked: np.ndarray  # its tick
    asker: np.ndarray  # a row of `askers`, or -1
    asker_as_person: np.ndarray  # a row of the history's people, or -1
    # Per answer to someone else's question:
    answer: np.ndarray  # its row in the history
    answered: np.ndarray  # its tick
    question: np.ndarray
    person: np.ndarray
    # The ticks of the rest:
    self_answered: np.ndarray
    voted: np.ndarray

    @classmethod
    def of(cls, history: History) -> "Posts":
        timeline, (asked, answered, voted) = Timeline.of(history)
        asker_ids = history.questions.table["asker_id"]
        askers = asker_ids.drop_nulls().unique().sort()
        asker_as_person = rows_of(asker_ids, history.people)
        question, person = (history.answers[name].to_numpy() for name in ("question", "person"))
        helps = asker_as_person[question] != person
        return cls(
            history=history,
            timeline=timeline,
            askers=askers,
            asked=asked,
            asker=rows_of(asker_ids, askers),
            asker_as_person=asker_as_person,
            answer=np.flatnonzero(helps),
            answered=answered[helps],
            question=question[helps],
            person=person[helps],
            self_answered=answered[~helps],
            voted=voted,
        )
