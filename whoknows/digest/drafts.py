"""The digests that are due in a community at one moment, before any is sent."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from whoknows.digest import holdout
from whoknows.digest.limits import Limits
from whoknows.digest.messages import Digest, Item, why
from whoknows.digest.notices import lost_record, unmatched_opt_outs
from whoknows.digest.planning import plan
from whoknows.digest.report import Report, follow_up
from whoknows.digest.volunteers import Volunteers
from whoknows.serving.advisor import ROUTER, Advisor
from whoknows.serving.open_questions import open_rows
from whoknows.settings import Settings
from whoknows.storage.asked import Record


@dataclass(frozen=True)
class Drafts:
    digests: dict[int, Digest]  # by the person's row of the catalogue
    draws: pl.DataFrame  # for the holdout, to be recorded if these are sent
    held_out: int


class Drafter:
    def __init__(self, advisor: Advisor, settings: Settings, now: datetime, as_of: datetime):
        """`as_of` is the moment at which questions must be open."""
        self.advisor, self.settings, self.now, self.as_of = advisor, settings, now, as_of
        self.volunteers = Volunteers.of(advisor)
        self._catalogue, self._record = advisor.catalogue, Record(advisor.home)
        self._open = open_rows(self._catalogue, settings.digest.open_days, settings.open, as_of)

    def blank_report(self, sent: bool) -> Report:
        home, limits = self.advisor.home, self._limits()
        lost = lost_record(home, self.as_of, self.settings.digest.open_days)
        return Report(
            home.name,
            sent,
            open_questions=len(self._open),
            in_grace=len(limits.open_rows) - len(limits.past_grace),
            grace_hours=limits.grace / timedelta(hours=1),
            notes=[*unmatched_opt_outs(home), *self.volunteers.notes, *filter(None, [lost])],
            follow_up=follow_up(self._catalogue, limits.asks),
        )

    def draft(self, among: np.ndarray) -> Drafts:
        """From the record as it is now, for the people whom the mask keeps."""
        limits, earlier = self._limits(), self._record.draws()
        pairs, draws = plan(limits, self, among, earlier, self.settings.seed)
        held = holdout.held_back(pl.concat([earlier, draws]), self.as_of)
        held_out = int(limits.due["id"].is_in(held.implode()).sum())
        asked_before = set(limits.asks["user_id"].unique())
        by_person = pairs.sort("person", -pl.col("chance"), "question").partition_by(
            "person", as_dict=True
        )
        digests = {row: self._digest(row, its, asked_before) for (row,), its in by_person.items()}
        return Drafts(digests, draws, held_out)

    def chances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        # A moment later, since a model knows only what came strictly before `known_at`.
        questions = self.advisor.history.questions[rows].known_at(self.as_of + timedelta.resolution)
        return (scores for _, scores in self.advisor.scores(ROUTER, questions))

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        return self.advisor.knowing(rows)

    def _limits(self) -> Limits:
        asks, settings, rows = self._record.asks(), self.settings.digest, self._open
        if lost := self._record.lost_until():
            rows = rows[(self._catalogue.texts["created"].gather(rows) > lost).to_numpy()]
        return Limits(self._catalogue, rows, self.volunteers, asks, settings, self.now, self.as_of)

    def _digest(self, person: int, pairs: pl.DataFrame, asked_before: set[str]) -> Digest:
        rows, people, chances = (column.to_numpy() for column in pairs)
        shown = self._catalogue.texts.select("id", "title", "url", "created", "tags", "excerpt")
        experts = self.advisor.explain(rows, people, chances)
        items = [
            Item(**facts, chance=expert.score, why=why(expert))
            for facts, expert in zip(shown[rows].to_dicts(), experts, strict=True)
        ]
        id_, name = self._catalogue.people.select("id", "name").row(person)
        contact = self.settings.digest.contact
        return Digest(self.advisor.home.name, id_, name, items, id_ not in asked_before, contact)
