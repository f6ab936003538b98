"""What one digest did, for the command line and the flow."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from whoknows.digest.messages import Digest
from whoknows.errors import WhoknowsError
from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue

FAULTS_SHOWN = 4


@dataclass
class Report:
    community: str
    sent: bool
    open_questions: int
    in_grace: int  # of those, how many are too new to ask about
    grace_hours: float
    notes: list[str]
    follow_up: dict[str, int]  # of earlier digests
    held_out: int = 0
    digests: list[Digest] = field(default_factory=list)  # when sending, those that went
    failed: list[dict[str, str]] = field(default_factory=list)  # user_id, name, reason
    faults: list[str] = field(default_factory=list)  # addresses that cannot work

    def summary(self) -> str:
        questions = {item.id for digest in self.digests for item in digest.items}
        people = len({digest.user_id for digest in self.digests})
        text = (
            f"{len(questions):,} of {self.open_questions:,} open questions "
            f"{'went' if self.sent else 'would go'} to {people:,} "
            f"{'person' if people == 1 else 'people'}."
        )
        if self.in_grace:
            text += (
                f" Still in the grace period of {self.grace_hours:.1f} hours: {self.in_grace:,}."
            )
        return text + f" Held out: {self.held_out:,}." * bool(self.held_out)

    def as_json(self) -> dict[str, Any]:
        assignments: dict[str, dict[str, Any]] = {}
        for digest in self.digests:
            blank = {"user_id": digest.user_id, "name": digest.name, "questions": []}
            assignment = assignments.setdefault(digest.user_id, blank)
            assignment["questions"] += [item.id for item in digest.items]
        others = {name: value for name, value in vars(self).items() if name != "digests"}
        return {"assignments": list(assignments.values()), **others}

    def raise_for_failures(self) -> None:
        problems = self.faults[:FAULTS_SHOWN]
        if self.failed:
            first, others = self.failed[0], len(self.failed) - 1
            more = f" {others:,} more failed." if others else ""
            problems.append(
                f"The digest for user {first['user_id']} failed. {first['reason']}{more}"
            )
        if problems:
            raise WhoknowsError(" ".join(problems))


def follow_up(catalogue: Catalogue, asks: pl.DataFrame) -> dict[str, int]:
    """How many of those asked have answered. They might have anyway: see `impact` for that."""
    sent = asks.select(
        "user_id",
        person=pl.Series(rows_of(asks["user_id"], catalogue.people["id"])),
        question=pl.Series(rows_of(asks["question_id"], catalogue.texts["id"])),
    )
    answered = sent.join(catalogue.answers, on=["person", "question"], how="semi")
    return {
        "people_asked": sent["user_id"].n_unique(),
        "people_answered": answered["user_id"].n_unique(),
        "asks": sent.height,
        "asks_answered": answered.height,
    }
