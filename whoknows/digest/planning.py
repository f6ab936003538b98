"""One digest's plan: which questions are due, who has room, and who gets what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.digest.assignment import Limits, assign, shortlist
from whoknows.digest.outcomes import outlook
from whoknows.digest.roster import Roster, Tastes
from whoknows.errors import WhoknowsError
from whoknows.history import rows_of
from whoknows.routing.catalogue import Catalogue
from whoknows.settings.digest import DigestSettings

# Rows of the catalogue's questions -> blocks of their chances for all of its people.
Chances = Callable[[np.ndarray], Iterator[np.ndarray]]

MOST_QUESTIONS = 50_000
LEEWAY = 0.02  # of a period: today's digest may start a little earlier than yesterday's did
PLAN = pl.Schema({"question": pl.Int64(), "person": pl.Int64(), "chance": pl.Float64()})


@dataclass(frozen=True)
class Situation:
    """Posts are dated from the catalogue's newest one; asks and away dates go by the clock."""

    catalogue: Catalogue
    roster: Roster
    asks: pl.DataFrame  # user_id, question_id, tags, chance, at: all that were ever sent
    settings: DigestSettings
    now: datetime

    @cached_property
    def room(self) -> np.ndarray:
        """Per person, how many questions they may be sent now."""
        people, settings = self.catalogue.people, self.settings
        sent = rows_of(
            self.asks.filter(self._within(settings.period_days))["user_id"], people["id"]
        )
        caps = self.roster.caps(settings.per_person, self.now.astimezone().date())
        since = self.catalogue.newest - timedelta(days=settings.active_days)
        active = (people["last_answer"] >= since).fill_null(False).to_numpy()
        return (caps - np.bincount(sent[sent >= 0], minlength=len(caps))).clip(0) * active

    @cached_property
    def due(self) -> pl.DataFrame:
        """The open questions with `places` left, greatest `worth` first. `barred` are not asked."""
        catalogue, settings = self.catalogue, self.settings
        rows = catalogue.open_rows(settings.open_days)
        rows = rows[np.diff(catalogue.vectors.indptr)[rows] > 0]  # some word of it is known
        if len(rows) > MOST_QUESTIONS:
            raise WhoknowsError(
                f"{len(rows):,} questions are open, and a digest takes {MOST_QUESTIONS:,}. "
                "Lower digest.open_days."
            )
        questions = catalogue.questions[rows].with_columns(question=pl.Series(rows, dtype=pl.Int64))
        return (
            questions.with_columns(outlook=pl.Series(outlook(catalogue, questions["created"])))
            .join(self._asks_about(questions), on="id", how="left")
            .filter(~pl.col("given_up").fill_null(False))
            .select(
                "question",
                "title",
                "tags",
                places=settings.per_question - pl.col("waiting").fill_null(0).cast(pl.Int64),
                worth=pl.col("outlook") * pl.col("miss").fill_null(1),
                barred=pl.concat_list(pl.col("asked").fill_null([]), "asker_id"),
            )
            .filter(pl.col("places") > 0)
            .sort("worth", "question", descending=True)
        )

    def allowed_chances(self, chances: Chances, people: np.ndarray) -> Iterator[np.ndarray]:
        """For each due question, the chances of these people, with 0 for any it must not go to."""
        tastes = Tastes(self.roster)
        row_of = dict(zip(self.catalogue.people["id"].gather(people), people, strict=True))
        rows = (row for block in chances(self.due["question"].to_numpy()) for row in block)
        for row, (title, tags, barred) in zip(
            rows, self.due.select("title", "tags", "barred").rows(), strict=True
        ):
            allowed = row.astype(np.float64).clip(1e-6, 0.999)
            allowed[[row_of[id_] for id_ in barred if id_ in row_of]] = 0
            allowed[tastes.unwilling(title, tags)] = 0
            yield allowed[people]

    def after(self, pairs: pl.DataFrame) -> "Situation":
        """The situation once these rows of a plan have been sent."""
        questions = self.catalogue.questions[pairs["question"]]
        asks = pairs.select(
            user_id=self.catalogue.people["id"].gather(pairs["person"]),
            question_id=questions["id"],
            tags=questions["tags"],
            chance="chance",
            at=pl.lit(self.now, self.asks.schema["at"]),
        )
        return replace(self, asks=pl.concat([self.asks, asks], rechunk=True))

    def _asks_about(self, questions: pl.DataFrame) -> pl.DataFrame:
        """Asks hold a question's places for some days, unless it has been retagged since."""
        current = pl.col("tags") == pl.col("tags_now")
        waiting = current & self._within(self.settings.escalate_days)
        # With a source that has stopped, a question would stay open and go round everybody.
        given_up = current & (pl.col("at") < self.now - timedelta(days=self.settings.open_days))
        return (
            questions.select("id", tags_now="tags")
            .join(self.asks, left_on="id", right_on="question_id", maintain_order="right")
            .group_by("id")
            .agg(
                asked="user_id",
                waiting=waiting.sum(),
                miss=(1 - pl.col("chance")).filter(waiting).product(),
                given_up=given_up.any(),
            )
        )

    def _within(self, days: float) -> pl.Expr:
        return pl.col("at") >= self.now - timedelta(days=days * (1 - LEEWAY))


def plan(situation: Situation, chances: Chances, among: np.ndarray | bool = True) -> pl.DataFrame:
    """Rows of `PLAN`, by person and then likeliest first. `among` masks who may be asked."""
    parts = [PLAN.to_frame()]
    # A question whose whole shortlist went to others gets a new one, from those left with room.
    while (pairs := _assign_due(situation, chances, among)).height:
        parts.append(pairs)
        situation = situation.after(pairs)
    return pl.concat(parts).sort("person", "chance", "question", descending=[False, True, False])


def _assign_due(situation: Situation, chances: Chances, among: np.ndarray | bool) -> pl.DataFrame:
    due, people = situation.due, np.flatnonzero(situation.room * among)
    if due.is_empty() or not len(people):
        return PLAN.to_frame()
    limits = Limits(due["places"].to_numpy(), due["worth"].to_numpy(), situation.room[people])
    pairs = assign(shortlist(situation.allowed_chances(chances, people), limits), limits)
    columns = [due["question"].to_numpy()[pairs.questions], people[pairs.people], pairs.chances]
    return pl.DataFrame(columns, schema=PLAN, orient="col")
