"""One digest's plan: who gets which of the questions that are due."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl

from whoknows.digest.assignment import Limits, assign, shortlist
from whoknows.digest.outcomes import lateness, outlook
from whoknows.digest.situation import MOST_QUESTIONS, Chances, Situation

PLAN = pl.Schema({"question": pl.Int64(), "person": pl.Int64(), "chance": pl.Float64()})
RESERVE = 0.7  # under 1, as many a new question is answered before any digest can offer it


def plan(situation: Situation, chances: Chances, among: np.ndarray | bool = True) -> pl.DataFrame:
    """Rows of `PLAN`, by person and then likeliest first. `among` masks who may be asked."""
    parts = [PLAN.to_frame()]
    prices = reserve_prices(situation, chances, among)
    # A question whose whole shortlist went to others gets a new one, from those left with room.
    while (pairs := _assign_due(situation, chances, among, prices)).height:
        parts.append(pairs)
        situation = situation.after(pairs)
    return pl.concat(parts).sort("person", "chance", "question", descending=[False, True, False])


def reserve_prices(situation: Situation, chances: Chances, among: np.ndarray | bool) -> np.ndarray:
    """Per person, the least that a question must be worth to take up some of their room.

    With many digests to a period, someone in demand would fill up on the first fair questions
    and miss the best. So the last period's questions are shared out as a trial, and whoever
    fills their cap there waits for questions nearly as good as the poorest of those.
    """
    prices = np.zeros(len(situation.caps))
    catalogue, period = situation.catalogue, timedelta(days=situation.settings.period_days)
    last_sent = situation.asks.filter(pl.col("at") < situation.now).select(pl.max("at")).item()
    if last_sent is None or situation.now - last_sent >= period or situation.due.is_empty():
        return prices
    recent = (
        catalogue.questions.with_row_index("question")
        .filter(pl.col("created") > situation.now - period)
        .select("question", "title", "tags", barred=pl.concat_list("asker_id"))
        .tail(MOST_QUESTIONS)
    )
    people = np.flatnonzero(situation.caps * among)
    if recent.is_empty() or not len(people):
        return prices
    places = np.full(recent.height, situation.settings.per_question)
    limits = Limits(places, np.ones(recent.height), situation.caps[people])
    trial = assign(shortlist(situation.allowed_chances(recent, chances, people), limits), limits)
    poorest = np.ones(len(people))
    np.minimum.at(poorest, trial.people, trial.chances)
    prices[people] = poorest * (np.bincount(trial.people, minlength=len(people)) == limits.room)
    still_to_come = 1 - (situation.now - last_sent) / period
    return prices * RESERVE * still_to_come * outlook(catalogue, pl.Series([catalogue.newest]))


def _assign_due(
    situation: Situation, chances: Chances, among: np.ndarray | bool, prices: np.ndarray
) -> pl.DataFrame:
    due, people = situation.due, np.flatnonzero(situation.room * among)
    if due.is_empty() or not len(people):
        return PLAN.to_frame()
    limits = Limits(due["places"].to_numpy(), due["worth"].to_numpy(), situation.room[people])
    pairs = assign(shortlist(_chances_now(situation, chances, people, prices), limits), limits)
    columns = [due["question"].to_numpy()[pairs.questions], people[pairs.people], pairs.chances]
    return pl.DataFrame(columns, schema=PLAN, orient="col")


def _chances_now(
    situation: Situation, chances: Chances, people: np.ndarray, prices: np.ndarray
) -> Iterator[np.ndarray]:
    """Chances for the due questions at their present age, and 0 below a person's price."""
    due, least = situation.due, prices[people]
    rows = situation.allowed_chances(due, chances, people)
    habits = lateness(situation.catalogue, due["created"])
    for fresh, habit, worth in zip(rows, habits, due["worth"], strict=True):
        row = np.minimum(fresh * habit[people], 0.999)
        yield row * (row * worth >= least)
