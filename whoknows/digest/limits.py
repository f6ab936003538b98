"""What a digest starts from: which questions are due, and who has room for how many."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.digest import habits
from whoknows.digest.volunteers import Volunteers
from whoknows.errors import WhoknowsError
from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import tags_checksum

MOST_QUESTIONS = 50_000
LEEWAY = 0.02  # of a period: today's digest may start a little earlier than yesterday's did
CLOCK_DRIFT = timedelta(minutes=10)  # a record further ahead was made under a wrong clock
NOT_NOW = timedelta(days=2)  # without messages, after someone says "Not now"


@dataclass(frozen=True)
class Limits:
    catalogue: Catalogue
    open_rows: np.ndarray
    volunteers: Volunteers
    asks: pl.DataFrame  # all that were ever sent
    settings: DigestSettings
    now: datetime  # requests and away dates go by the clock
    as_of: datetime  # posts go by this, which for an old dump is the time of its newest one

    @cached_property
    def grace(self) -> timedelta:
        return habits.grace_period(self.catalogue, self.settings)

    @cached_property
    def past_grace(self) -> np.ndarray:
        created = self.catalogue.texts["created"].gather(self.open_rows)
        return self.open_rows[(created <= self.as_of - self.grace).to_numpy()]

    @cached_property
    def due(self) -> pl.DataFrame:
        """The questions that should go to more people now.

        `places` says to how many, `asked` holds the ids of those who have had it, `waiting` counts
        those who still have it, and `escalated` tells whether the first has had their time.
        """
        rows = self.past_grace
        starts = self.catalogue.vectors.indptr
        rows = rows[starts[rows + 1] > starts[rows]]  # some word of it is known
        if len(rows) > MOST_QUESTIONS:
            raise WhoknowsError(
                f"{len(rows):,} questions are open, and a digest takes {MOST_QUESTIONS:,}. "
                "Lower digest.open_days."
            )
        texts = self.catalogue.texts.select("id", "tags")[rows]
        tags = pl.Series(map(tags_checksum, texts["tags"].to_list()), dtype=pl.String)
        questions = texts.select("id", question=pl.Series(rows, dtype=pl.Int64), tags_now=tags)
        return (
            questions.join(self.asks, left_on="id", right_on="question_id", how="left")
            .group_by("question", "id")
            .agg(asked=pl.col("user_id").drop_nulls(), **self._progress())
            .filter(pl.col("places") > 0)
            .sort("question")
        )

    @cached_property
    def regulars(self) -> np.ndarray:
        """A mask of the people who are asked last."""
        return habits.spared(self.catalogue, self.as_of, self.settings)

    @cached_property
    def used(self) -> np.ndarray:
        """Per person, the share of their weekly cap that they have been sent."""
        return self._this_week / self._weekly_caps.clip(1)

    @cached_property
    def room(self) -> np.ndarray:
        """Per person, how many questions they may be sent now."""
        settings = self.settings
        period, gap = timedelta(days=settings.period_days), timedelta(hours=settings.gap_hours)
        room = np.minimum(
            self.volunteers.period_caps(settings.per_person) - self._count(self._within(period)),
            self._weekly_caps - self._this_week,
        )
        is_busy = (pl.col("reply") == "not_now") & self._within(NOT_NOW, "replied")
        is_resting = self._count(self._within(gap) | is_busy) > 0
        since = self.as_of - timedelta(days=settings.active_days)
        is_active = habits.answers_since(self.catalogue, since) > 0
        return room.clip(0) * (is_active & ~is_resting & ~self._absent)

    def _progress(self) -> dict[str, pl.Expr]:
        """From a question's requests. Those made before it was retagged no longer count."""
        settings, turn = self.settings, timedelta(days=self.settings.escalate_days)
        counts = (pl.col("tags") == pl.col("tags_now")) & self._is_past("at")
        absent = self.catalogue.people["id"].filter(self._absent).implode()
        is_there = ~pl.col("user_id").is_in(absent)
        waiting = counts & is_there & self._within(turn) & pl.col("reply").is_null()
        taken = (pl.col("reply") == "taken") & self._within(turn, "replied")
        elapsed = (self.now - pl.col("at").filter(counts).min()).dt.total_hours(fractional=True)
        width = pl.lit(settings.per_question)
        if settings.widen_hours:
            steps = elapsed.fill_null(0).clip(0) // (settings.widen_hours * (1 - LEEWAY))
            width = pl.min_horizontal(width, 1 + steps).cast(pl.Int64)
        return {
            "places": pl.when(taken.any()).then(0).otherwise(width - waiting.sum().cast(pl.Int64)),
            "waiting": waiting.sum(),
            "escalated": (counts & ~self._within(turn)).any(),
        }

    @cached_property
    def _weekly_caps(self) -> np.ndarray:
        usual = habits.weekly_caps(self.catalogue, self.as_of, self.settings)
        return self.volunteers.weekly_caps(usual)

    @cached_property
    def _this_week(self) -> np.ndarray:
        return self._count(self._within(timedelta(weeks=1)))

    @cached_property
    def _absent(self) -> np.ndarray:
        return self.volunteers.absent(self.now.astimezone().date())

    def _count(self, condition: pl.Expr) -> np.ndarray:
        """Per person, their requests that meet it."""
        people = self.catalogue.people["id"]
        rows = rows_of(self.asks.filter(condition)["user_id"], people)
        return np.bincount(rows[rows >= 0], minlength=len(people))

    def _within(self, period: timedelta, column: str = "at") -> pl.Expr:
        return (pl.col(column) > self.now - period * (1 - LEEWAY)) & self._is_past(column)

    def _is_past(self, column: str) -> pl.Expr:
        return pl.col(column) <= self.now + CLOCK_DRIFT
