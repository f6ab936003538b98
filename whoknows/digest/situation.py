"""What a digest starts from: which questions are due, and who has room."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.digest.outcomes import outlook
from whoknows.digest.roster import Roster
from whoknows.digest.tastes import Tastes
from whoknows.errors import WhoknowsError
from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.open_questions import open_rows
from whoknows.settings.digest import CENTURY, DigestSettings
from whoknows.settings.open import OpenSettings

# Rows of the catalogue's questions -> blocks of their chances for all of its people.
Chances = Callable[[np.ndarray], Iterator[np.ndarray]]

MOST_QUESTIONS = 50_000
LEEWAY = 0.02  # of a period: today's digest may start a little earlier than yesterday's did


@dataclass(frozen=True)
class Situation:
    """Posts are dated from the catalogue's newest one; asks and away dates go by the clock."""

    catalogue: Catalogue
    roster: Roster
    asks: pl.DataFrame  # user_id, question_id, tags, chance, at: all that were ever sent
    settings: DigestSettings
    now: datetime

    @cached_property
    def caps(self) -> np.ndarray:
        """Per person, the most questions in a period; 0 for those not to be asked."""
        since = self.catalogue.newest - timedelta(days=self.settings.active_days)
        active = (self.catalogue.people["last_answer"] >= since).fill_null(False).to_numpy()
        return self.roster.caps(self.settings.per_person, self.now.astimezone().date()) * active

    @cached_property
    def room(self) -> np.ndarray:
        """Per person, how many questions they may be sent now."""
        lately = self.asks.filter(self._within(self.settings.period_days))
        sent = rows_of(lately["user_id"], self.catalogue.people["id"])
        return (self.caps - np.bincount(sent[sent >= 0], minlength=len(self.caps))).clip(0)

    @cached_property
    def due(self) -> pl.DataFrame:
        """The open questions with `places` left, greatest `worth` first. `barred` are not asked."""
        catalogue, settings = self.catalogue, self.settings
        # Nothing is reopened until those who have replied already are barred.
        rows = open_rows(catalogue, settings.open_days, OpenSettings(quiet_days=CENTURY))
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
                "created",
                "title",
                "tags",
                places=settings.per_question - pl.col("waiting").fill_null(0).cast(pl.Int64),
                worth=pl.col("outlook") * pl.col("miss").fill_null(1),
                barred=pl.concat_list(pl.col("asked").fill_null([]), "asker_id"),
            )
            .filter(pl.col("places") > 0)
            .sort("worth", "question", descending=True)
        )

    def allowed_chances(
        self, questions: pl.DataFrame, chances: Chances, people: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For rows like those of `due`, these people's chances, with 0 for any not to be asked."""
        tastes = Tastes(self.roster)
        row_of = dict(zip(self.catalogue.people["id"].gather(people), people, strict=True))
        rows = (row for block in chances(questions["question"].to_numpy()) for row in block)
        facts = questions.select("title", "tags", "barred").rows()
        for row, (title, tags, barred) in zip(rows, facts, strict=True):
            allowed = row.astype(np.float64).clip(1e-6)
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
