"""Why a person is proposed, in facts that anyone can check."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from whoknows.serving.catalogue import LATELY, Catalogue
from whoknows.serving.evidence import Evidence, EvidenceIndex

EXAMPLES = 3
TOPICS_SHOWN = 3
LEAST_LIKENESS = 0.05  # of two people who are shown as similar
# Below these, a question is neither suggested nor sent to someone.
LEAST_CHANCE = 0.002
LEAST_CHANCE_WITHOUT_EVIDENCE = 0.01
QUIET = timedelta(days=90)  # someone with no post for so long has gone quiet
_ONLY_ACTIVE = "These people are named only for being active."


@dataclass(frozen=True)
class Reason:
    """`answered` cites a like question, and `subject` counts their answers on its subject."""

    kind: Literal["answered", "subject", "topics", "activity"]
    text: str
    question_id: str | None = None
    title: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Expert:
    """`chance` is that of answering within 14 days, given the wait so far; only the router has one.

    `basis` is `knowledge` if a reason of the kind `answered` or `subject` shows that they know
    the subject. Otherwise it is `activity`.
    """

    user_id: str
    name: str
    url: str | None
    score: float
    chance: float | None
    basis: Literal["knowledge", "activity"]
    last_active: datetime
    topics: list[str]
    why: list[Reason]


class Explainer:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.index = EvidenceIndex(catalogue)
        self._standing = lru_cache(8192)(self._read_standing)
        self._example = lru_cache(65_536)(self._read_example)

    def evidence_for(self, row: int) -> Evidence:
        """For a question of the catalogue."""
        return self.index.about(self._catalogue.vectors, row, itself=row)

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        """Those questions × people: whether the basis would be `knowledge`."""
        knows = np.zeros((len(rows), self._catalogue.people.height), bool)
        for at, row in enumerate(rows.tolist()):
            knows[at] = self.evidence_for(row).strengths(knows.shape[1]) > 0
        return knows

    def expert(self, evidence: Evidence, person: int, score: float, is_chance: bool) -> Expert:
        facts, standing = self._standing(person)
        like = evidence.questions[evidence.people == person][:EXAMPLES].tolist()
        shown = [*map(self._example, like)]
        records = [(word, int(answers[person])) for word, answers in evidence.records]
        shown += [self._record(*record) for record in records if record[1]][:1]
        return Expert(
            user_id=facts["id"],
            name=facts["name"],
            url=facts["url"],
            score=score,
            chance=score if is_chance else None,
            basis="knowledge" if shown else "activity",
            last_active=facts["last_active"],
            topics=[topic["name"] for topic in facts["topics"]],
            why=shown + standing,
        )

    def in_their_stead(self, evidence: Evidence, others: np.ndarray) -> tuple[str, Expert | None]:
        """Where none of those named knows the subject: a note, and any quiet specialist.

        `others` is the mask of people who may be named.
        """
        strengths = evidence.strengths(len(others)) * others
        if not strengths.any():
            return f"There is no sign that anyone here knows this subject. {_ONLY_ACTIVE}", None
        if (of_active := strengths * self._is_active).any():
            other = self.expert(evidence, int(of_active.argmax()), 0, is_chance=False)
            knows = f"{other.name} is less likely to answer, but knows the subject"
            return f"{_ONLY_ACTIVE} {knows}: {other.why[0].text.replace('A', 'a', 1)}.", None
        best = int(strengths.argmax())
        note = f"There is no sign that anyone still active knows this subject. {_ONLY_ACTIVE}"
        return note, self.expert(evidence, best, float(strengths[best]), is_chance=False)

    @cached_property
    def _is_active(self) -> np.ndarray:
        catalogue = self._catalogue
        return (catalogue.people["last_active"] > catalogue.newest - QUIET).to_numpy()

    def _record(self, word: int, answers: int) -> Reason:
        name, is_tag = self._catalogue.words.row(word)
        where = "title or tags" if is_tag else "title"
        return Reason("subject", f"Answered {answers:,} questions with “{name}” in the {where}")

    def _read_example(self, row: int) -> Reason:
        table = self._catalogue.texts
        title = table["title"][row]
        return Reason("answered", f"Answered “{title}”", table["id"][row], title, table["url"][row])

    def _read_standing(self, person: int) -> tuple[dict[str, Any], list[Reason]]:
        """What is the same about a person for every question."""
        catalogue = self._catalogue
        facts = catalogue.people.row(person, named=True)
        topics = [f"{one['name']} ({one['answers']})" for one in facts["topics"][:TOPICS_SHOWN]]
        standing = [Reason("topics", f"Answers most about {'; '.join(topics)}")] if topics else []
        activity = (
            f"Answered {facts['answers']:,} question{'s' * (facts['answers'] != 1)} in all, "
            f"{facts['answers_lately']:,} in the {LATELY.days} days to {catalogue.newest:%Y-%m-%d}"
        )
        return facts, [*standing, Reason("activity", activity)]
