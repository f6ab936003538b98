"""How a community and its people answer when nobody asks them to."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from whoknows.serving.catalogue import Catalogue
from whoknows.settings.digest import DigestSettings

LATELY = timedelta(days=90)
REGULARS = 10  # the busiest people of late, who see most questions anyway
REGULARS_SHARE = 0.2  # of those who answered: in a small community, ten would be everybody
# The grace period is the time in which this share of the answered questions got their first answer.
GRACE_SHARE = 0.2
GRACE_QUESTIONS = 500  # the latest so many
SHORTEST_GRACE, LONGEST_GRACE = timedelta(minutes=10), timedelta(days=1)
# A person's weekly cap, for each answer that they give in a usual week. Most requests are passed
# over, so a lower figure leaves those who seldom answer without the questions that they would take.
REQUESTS_PER_ANSWER = 30
FEWEST_PER_WEEK = 2
REGULARS_CAP = 0.3  # of `per_week`, where they are spared


def _spares_regulars(catalogue: Catalogue, settings: DigestSettings) -> bool:
    if settings.ask_first == "auto":
        return catalogue.kind == "forum"
    return settings.ask_first == "others"


def grace_period(catalogue: Catalogue, settings: DigestSettings) -> timedelta:
    if settings.grace_hours is not None:
        return timedelta(hours=settings.grace_hours)
    if not _spares_regulars(catalogue, settings):
        return timedelta(0)
    first_row = max(0, catalogue.texts.height - GRACE_QUESTIONS)
    answers = catalogue.answers.filter(pl.col("question") >= first_row).unique(
        "question", keep="first"
    )
    waits = answers["created"] - catalogue.texts["created"].gather(answers["question"])
    waits = waits.filter(waits > timedelta(0)).sort()  # 0: the source does not date its answers
    usual = waits[int(GRACE_SHARE * len(waits))] if len(waits) else SHORTEST_GRACE
    return min(max(usual, SHORTEST_GRACE), LONGEST_GRACE)


def answers_since(catalogue: Catalogue, start: datetime) -> np.ndarray:
    """Per person, how many questions they have answered."""
    people = catalogue.answers["person"][
        catalogue.answers["created"].search_sorted(start, "left") :
    ]
    return np.bincount(people.to_numpy(), minlength=catalogue.people.height)


def spared(catalogue: Catalogue, at: datetime, settings: DigestSettings) -> np.ndarray:
    """A mask of the people: the regulars, unless the best person is asked first."""
    answers = answers_since(catalogue, at - LATELY)
    count = min(REGULARS, int(np.ceil(REGULARS_SHARE * np.count_nonzero(answers))))
    regulars = np.isin(np.arange(len(answers)), np.argsort(-answers, kind="stable")[:count])
    return regulars & _spares_regulars(catalogue, settings)


def weekly_caps(catalogue: Catalogue, at: datetime, settings: DigestSettings) -> np.ndarray:
    """Per person, for as long as neither they nor the operator choose another."""
    weeks = max(1, min(LATELY, at - catalogue.texts["created"][0]) / timedelta(weeks=1))
    caps = np.ceil(REQUESTS_PER_ANSWER * answers_since(catalogue, at - LATELY) / weeks)
    most = np.where(spared(catalogue, at, settings), REGULARS_CAP, 1) * settings.per_week
    return np.minimum(caps.clip(FEWEST_PER_WEEK), np.ceil(most)).astype(int)
