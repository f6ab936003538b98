"""What one digest did, for the command line and the flow."""

from dataclasses import dataclass, field
from typing import Any

from whoknows.digest.messages import Digest
from whoknows.errors import WhoknowsError

FAULTS_SHOWN = 4


@dataclass
class Report:
    community: str
    sent: bool
    open_questions: int
    notes: list[str]  # on preferences that match nothing
    follow_up: dict[str, int]  # of earlier digests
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
        if self.follow_up["asks"]:
            text += (
                " Of {people_asked:,} people asked before, {people_answered:,} went on to answer "
                "({asks_answered:,} of {asks:,} requests)."
            ).format(**self.follow_up)
        return text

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
                f"The digest for {first['name']} (id {first['user_id']}) was not sent: "
                f"{first['reason']}.{more} Check the address and the service; the next digest "
                "tries again."
            )
        if problems:
            raise WhoknowsError(" ".join(problems))
