"""What digests change, from the questions that were drawn at random for or against the holdout."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from whoknows.digest import holdout
from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue

FEWEST = 20  # questions in each group, for an interval that says anything
WORTH_FINDING = 0.1  # the difference in the share answered that the trial should be able to show
Z_INTERVAL, Z_POWER = 1.96, 0.84  # of a 95% interval, and of finding it four times in five


@dataclass(frozen=True)
class Group:
    questions: int
    answered: int

    @property
    def share(self) -> float:
        return self.answered / max(1, self.questions)

    def margins(self) -> tuple[float, float]:
        """How far Wilson's interval reaches below and above the share."""
        n, z = self.questions, Z_INTERVAL
        centre = (self.answered + z**2 / 2) / (n + z**2)
        half = z * math.sqrt(n * self.share * (1 - self.share) + z**2 / 4) / (n + z**2)
        return self.share - (centre - half), centre + half - self.share


@dataclass(frozen=True)
class Effect:
    """On the share of questions that get an answer within `days` of being due."""

    days: float
    routed: Group
    held_out: Group
    difference: float | None  # with `low` and `high`, null while the groups are too small
    low: float | None
    high: float | None
    more_weeks: int  # until it can show `WORTH_FINDING`; 0 if it can already

    def sentences(self) -> list[str]:
        ours, theirs, weeks = self.routed, self.held_out, self.more_weeks
        wait = (
            f"At this pace it needs about {weeks:,} more week{'s' * (weeks != 1)} to show a "
            f"difference of {100 * WORTH_FINDING:.0f} points."
        )
        if self.difference is None or self.low is None or self.high is None:
            return [
                "It is too early to tell.",
                f"So far {ours.questions:,} routed and {theirs.questions:,} "
                f"held-out questions have had their {self.days:g} days.",
                wait,
            ]
        figures = (
            f"Within {self.days:g} days, {ours.share:.0%} of {ours.questions:,} routed questions "
            f"got an answer, and {theirs.share:.0%} of {theirs.questions:,} held-out ones. The "
            f"difference is {100 * self.difference:+.1f} points, with a 95% interval from "
            f"{100 * self.low:+.1f} to {100 * self.high:+.1f}."
        )
        if self.low > 0 or self.high < 0:
            return [f"Digests {'help' if self.low > 0 else 'do harm'}.", figures]
        return ["The holdout shows no clear difference.", figures, *[wait] * bool(weeks)]


def effect_of(catalogue: Catalogue, draws: pl.DataFrame) -> Effect | None:
    """Only draws made under the latest settings count, and only once their delay is over."""
    if draws.is_empty():
        return None
    share, days = draws.select("share", "days").row(-1)
    rows = rows_of(draws["question_id"], catalogue.texts["id"])
    draws = draws.with_columns(question=rows).filter(
        pl.col("question") >= 0, share=share, days=days
    )
    in_time = pl.col("created").is_between("at", holdout.ends(), closed="right")
    answers = catalogue.replies.filter(role="answer").join(draws, on="question").filter(in_time)
    over = draws.filter(holdout.ends() <= catalogue.newest).select(
        "held_out", answered=pl.col("question").is_in(answers["question"].implode())
    )
    routed, held_out = (
        Group(group.height, int(group["answered"].sum()))
        for group in (over.filter(held_out=False), over.filter(held_out=True))
    )
    more_weeks = _more_weeks(routed, held_out, share, draws["at"], catalogue.newest)
    return Effect(days, routed, held_out, *_difference(routed, held_out), more_weeks)


def _difference(ours: Group, theirs: Group) -> tuple[float | None, float | None, float | None]:
    """With Newcombe's interval, which holds for small groups and rare answers too."""
    if min(ours.questions, theirs.questions) < FEWEST:
        return None, None, None
    (our_below, our_above), (their_below, their_above) = ours.margins(), theirs.margins()
    value = ours.share - theirs.share
    below, above = math.hypot(our_below, their_above), math.hypot(our_above, their_below)
    return value, value - below, value + above


def _more_weeks(ours: Group, theirs: Group, share: float, times: pl.Series, at: datetime) -> int:
    """Until both groups are large enough, if questions keep coming as they have."""
    seen = ours.questions + theirs.questions
    # It starts from one half, where most questions are needed, and follows what has been seen.
    rate = (ours.answered + theirs.answered + FEWEST / 2) / (seen + FEWEST)
    variance = max(rate * (1 - rate), WORTH_FINDING * (1 - WORTH_FINDING))
    needed = variance * ((Z_INTERVAL + Z_POWER) / WORTH_FINDING) ** 2 / (share * (1 - share))
    if seen >= needed and min(ours.questions, theirs.questions) >= FEWEST:
        return 0
    weeks = max(1, (at - times[0]) / timedelta(weeks=1)) if len(times) else 1
    return max(1, math.ceil((needed - seen) * weeks / max(1, len(times))))
