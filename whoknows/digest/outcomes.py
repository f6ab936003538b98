"""What becomes of open questions, and of the requests to answer them."""

from datetime import timedelta

import numpy as np
import polars as pl

from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue

SETTLED = timedelta(days=30)  # a question this old has had its chance of an answer
WAITS = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128, 256])  # hours
HABITS = timedelta(days=365)
USUAL_ANSWERS = 10  # everyone starts with this many answers of the community's usual delay


def outlook(catalogue: Catalogue, created: pl.Series) -> np.ndarray:
    """Of this community's questions that waited as long as each of these, the share answered.

    The router's chances are for a fresh question, and one that many have passed over is a
    poorer use of the busiest people.
    """
    firsts = catalogue.answers.group_by("question").agg(first=pl.col("created").min())
    settled = (
        catalogue.questions.select(
            "created", "unanswered", question=pl.int_range(pl.len(), dtype=pl.Int32)
        )
        .filter(pl.col("created") < catalogue.newest - SETTLED)
        .join(firsts, on="question", how="left")
    )
    waits = (settled["first"] - settled["created"]).drop_nulls().sort()
    answered_later = len(waits) - waits.search_sorted(catalogue.newest - created).to_numpy()
    return (answered_later + 1) / (answered_later + settled["unanswered"].sum() + 2)


def lateness(catalogue: Catalogue, created: pl.Series) -> list[np.ndarray]:
    """For each of these questions, how given each person is to answering so late; 1 is usual.

    Someone who answers within the hour or not at all has already passed an old question over.
    """
    answers = catalogue.answers.filter(pl.col("created") > catalogue.newest - HABITS)
    waits = _wait(answers["created"] - catalogue.questions["created"].gather(answers["question"]))
    people = answers["person"].to_numpy()
    size = catalogue.people.height
    later = np.stack([np.bincount(people[waits >= at], minlength=size) for at in range(len(WAITS))])
    usual = (later.sum(axis=1, keepdims=True) + 1) / (answers.height + 1)
    by_wait = (later + USUAL_ANSWERS * usual) / (later[0] + USUAL_ANSWERS) / usual
    return [by_wait[at] for at in _wait(catalogue.newest - created)]


def _wait(delays: pl.Series) -> np.ndarray:
    """The last of `WAITS` that each delay has reached."""
    return np.searchsorted(WAITS[1:], delays.dt.total_hours().fill_null(0).to_numpy(), "right")


def follow_up(catalogue: Catalogue, asks: pl.DataFrame) -> dict[str, int]:
    """How many of the people asked went on to answer a question that they were sent."""
    sent = asks.select(
        "user_id",
        person=pl.Series(rows_of(asks["user_id"], catalogue.people["id"])),
        question=pl.Series(rows_of(asks["question_id"], catalogue.questions["id"])),
    )
    answered = sent.join(catalogue.answers, on=["person", "question"], how="semi")
    return {
        "people_asked": sent["user_id"].n_unique(),
        "people_answered": answered["user_id"].n_unique(),
        "asks": sent.height,
        "asks_answered": answered.height,
    }
