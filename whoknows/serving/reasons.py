"""Why a person is proposed, in facts that anyone can check."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from scipy import sparse

from whoknows.serving.catalogue import LATELY, Catalogue

EXAMPLES = 3
TOPICS_SHOWN = 3
LATEST_ANSWERS = 3000  # examples come from these, which bounds the work for prolific people
LEAST_LIKENESS = 0.05  # of two people
CLEAR_LIKENESS = 0.2


@dataclass(frozen=True)
class Reason:
    kind: Literal["answered", "topics", "activity"]
    text: str
    question_id: str | None = None
    title: str | None = None
    url: str | None = None


@dataclass(frozen=True)
class Expert:
    user_id: str
    name: str
    url: str | None
    score: float
    chance: float | None  # of answering; only the router's scores are chances
    basis: Literal["knowledge", "activity"]  # knowledge: they have answered a like question
    last_active: datetime
    topics: list[str]
    why: list[Reason]


@dataclass(frozen=True)
class _Record:
    """What is the same about a person for every question."""

    facts: dict[str, Any]
    standing: list[Reason]
    questions: np.ndarray  # newest first
    vectors: sparse.csr_array


class Explainer:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._record = lru_cache(2048)(self._read_record)
        self._example = lru_cache(65_536)(self._read_example)

    def experts(
        self, vector: np.ndarray, people: np.ndarray, scores: np.ndarray, are_chances: bool
    ) -> list[Expert]:
        """The ranked people with their reasons, for a question's dense tf-idf vector."""
        experts = []
        for person, score in zip(people.tolist(), scores.tolist(), strict=True):
            record = self._record(person)
            examples = self._examples(record, vector)
            experts.append(
                Expert(
                    user_id=record.facts["id"],
                    name=record.facts["name"],
                    url=record.facts["url"],
                    score=score,
                    chance=score if are_chances else None,
                    basis="knowledge" if examples else "activity",
                    last_active=record.facts["last_active"],
                    topics=[topic["name"] for topic in record.facts["topics"]],
                    why=[*examples, *record.standing],
                )
            )
        return experts

    def knowing(self, rows: np.ndarray) -> np.ndarray:
        catalogue = self._catalogue
        people, questions = (catalogue.answers[name].to_numpy() for name in ("person", "question"))
        knows = np.zeros((len(rows), catalogue.people.height), bool)
        for at, vector in enumerate(catalogue.vectors[rows]):
            is_like = catalogue.vectors @ vector.toarray() >= CLEAR_LIKENESS
            knows[at, people[is_like[questions]]] = True
        return knows

    def _examples(self, record: _Record, vector: np.ndarray) -> list[Reason]:
        likeness = record.vectors @ vector
        examples: list[Reason] = []
        for _ in range(EXAMPLES):
            best = likeness.argmax()
            if likeness[best] < CLEAR_LIKENESS:
                break
            examples.append(self._example(int(record.questions[best])))
            likeness[best] = 0
        return examples

    def _read_example(self, row: int) -> Reason:
        table = self._catalogue.questions
        title = table["title"][row]
        return Reason("answered", f"Answered “{title}”", table["id"][row], title, table["url"][row])

    def _read_record(self, person: int) -> _Record:
        catalogue = self._catalogue
        facts = catalogue.people.row(person, named=True)
        answered = catalogue.answers["question"][catalogue.answers_of(person)].to_numpy()
        questions = answered[::-1][:LATEST_ANSWERS]
        topics = [f"{one['name']} ({one['answers']})" for one in facts["topics"][:TOPICS_SHOWN]]
        standing = [Reason("topics", f"Answers most about {'; '.join(topics)}")] if topics else []
        activity = (
            f"Answered {facts['answers']:,} question{'s' * (facts['answers'] != 1)} in all, "
            f"{facts['answers_lately']:,} in the {LATELY.days} days to {catalogue.newest:%Y-%m-%d}"
        )
        standing.append(Reason("activity", activity))
        return _Record(facts, standing, questions, catalogue.vectors[questions])
