"""A digest from start to end: plan it, send it, and keep the record."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from whoknows.digest.addresses import AddressBook
from whoknows.digest.messages import Digest, Item
from whoknows.digest.outcomes import follow_up
from whoknows.digest.planning import plan
from whoknows.digest.report import Report
from whoknows.digest.roster import Roster
from whoknows.digest.sending import Channel
from whoknows.digest.situation import Situation
from whoknows.digest.tastes import Tastes
from whoknows.serving.advisor import ROUTER, Advisor
from whoknows.serving.preferences import read_preferences
from whoknows.settings.digest import CENTURY, DigestSettings
from whoknows.settings.open import OpenSettings
from whoknows.storage.asked import Ask, Record
from whoknows.work import progress

PATIENCE = 3  # failures in a row, after which an address is left alone until the next digest


def share_out(
    advisor: Advisor, settings: DigestSettings, send: bool = False, now: datetime | None = None
) -> Report:
    """Share out the open questions. Without `send`, nothing is sent or recorded."""
    if not send:
        return _Round(advisor, settings, now, send).preview()
    with Record(advisor.home).turn():
        return _Round(advisor, settings, now, send).deliver()


class _Round:
    def __init__(
        self, advisor: Advisor, settings: DigestSettings, now: datetime | None, send: bool
    ) -> None:
        self.advisor, self.settings, self.catalogue = advisor, settings, advisor.catalogue
        self.now = now or datetime.now(UTC)
        self.record = Record(advisor.home)
        self.preferences = read_preferences(advisor.home.preferences_file)
        self.roster = Roster.of(self.preferences, self.catalogue.people, ~advisor.allowed())
        self.report = Report(
            advisor.home.name,
            sent=send,
            open_questions=len(
                advisor.open_rows(settings.open_days, OpenSettings(quiet_days=CENTURY))
            ),
            notes=self.roster.notes + Tastes(self.roster).notes(self.catalogue.questions),
            follow_up=follow_up(self.catalogue, self.record.asks()),
        )
        self.failures: Counter[Channel] = Counter()

    def preview(self) -> Report:
        self.report.digests = list(self._plan().values())
        return self.report

    def deliver(self) -> Report:
        """Those whose last message failed go first. If one fails again, others get the places."""
        book = AddressBook(self.preferences, self.roster, self.advisor.home.preferences_file)
        self.report.faults = book.faults
        channels: list[Any] = [book.channel(row) for row in range(self.catalogue.people.height)]
        reachable = np.array([channel is not None for channel in channels])
        failing = self.catalogue.people["id"].is_in(list(self.record.failing())).to_numpy()
        digests = self._plan(reachable)
        for person in [person for person in digests if failing[person]]:
            self._send(person, digests.pop(person), channels[person])
        if self.report.failed:
            working = np.array([self.failures[channel] < PATIENCE for channel in channels])
            digests = self._plan(reachable & working & ~failing)
        for person, digest in progress(digests.items(), "Sending"):
            self._send(person, digest, channels[person])
        return self.report

    def _send(self, person: int, digest: Digest, channel: Channel) -> None:
        if not self.advisor.allowed()[person]:  # they opted out while others' messages went
            return
        community = self.report.community
        for part in digest.parts(lambda part: channel.fits(part.title(community), part.text())):
            if reason := self._send_part(part, channel):
                failure = {"user_id": digest.user_id, "name": digest.name, "reason": reason}
                self.report.failed.append(failure)
                return
            self.report.digests.append(part)

    def _send_part(self, part: Digest, channel: Channel) -> str | None:
        if self.failures[channel] >= PATIENCE:
            return f"its address had just failed {PATIENCE} times"
        asks = [Ask(item.id, item.tags, item.chance) for item in part.items]
        self.record.add(part.user_id, asks, self.now)
        reason = channel.send(part.title(self.report.community), part.text())
        if reason:
            self.record.withdraw(part.user_id, asks)
        self.failures[channel] = self.failures[channel] + 1 if reason else 0
        return reason

    def _plan(self, among: np.ndarray | bool = True) -> dict[int, Digest]:
        """Each person's digest, by their row of the catalogue."""
        asks, people = self.record.asks(), self.catalogue.people
        situation = Situation(self.catalogue, self.roster, asks, self.settings, self.now)
        pairs = plan(situation, self._chances, among)
        return {
            person: Digest(people["id"][person], people["name"][person], self._items(theirs))
            for (person,), theirs in pairs.group_by("person", maintain_order=True)
        }

    def _chances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """A question that is no longer open is scored as it was before its answers."""
        moments = self.catalogue.questions[rows].select(
            pl.when(~pl.col("unanswered")).then("created")
        )
        questions = self.advisor.history.questions[rows].known_at(moments.to_series())
        for _, scores in self.advisor.scores(ROUTER, questions):
            yield scores

    def _items(self, pairs: pl.DataFrame) -> list[Item]:
        items = []
        for question, person, chance in pairs.rows():
            vector = self.catalogue.vectors[[question]].toarray()[0]
            (expert,) = self.advisor.explainer.experts(
                vector, np.array([person]), np.array([chance]), True
            )
            facts = self.catalogue.questions.row(question, named=True)
            shown = facts["id"], facts["title"] or "", facts["url"], facts["created"], facts["tags"]
            items.append(Item(*shown, chance, like=expert.why[0].title))
        return items
