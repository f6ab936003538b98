"""From questions to routings: a model's best people, each with their reasons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whoknows.history import Questions, rows_of
from whoknows.models.candidates import Candidates
from whoknows.serving.evidence import Evidence
from whoknows.serving.published import ROUTER, Published
from whoknows.serving.requests import as_table
from whoknows.serving.routing import Named, Routing
from whoknows.sources.tags import split_tags
from whoknows.work import blocks

# IGLMS is made to rank questions for a person; across people it mostly follows who answers most.
EXPERTISE = "ql"
UNKNOWN_WORDS = (
    "No word or tag of this question has been seen in the community, so there is no telling "
    "who knows about it. Add detail or tags."
)
NOBODY = "Nobody is left to ask: everyone who has answered here is the asker or has opted out."
_SCORES_AT_ONCE = 4_000_000


def scores_in_blocks(
    published: Published, model: str, questions: Questions
) -> Iterator[tuple[slice, np.ndarray]]:
    size = max(1, _SCORES_AT_ONCE // published.catalogue.people.height)
    for block in blocks(len(questions), size):
        yield block, published.model(model).score(questions[block])


@dataclass(frozen=True)
class Ranking:
    """Names the `top` people by one model, among those whom the mask `allowed` keeps."""

    published: Published
    model: str
    top: int
    allowed: np.ndarray

    def of_new(self, asked: list[dict[str, Any]]) -> list[Routing]:
        """For questions as `requests.checked` gives them."""
        catalogue, encoder = self.published.catalogue, self.published.encoder
        given = (one["asker_id"] for one in asked)
        # Of several who bear the asker's name, any may be the asker.
        askers = [catalogue.finder.closest(asker) if asker else None for asker in given]
        asked = [self._in_our_terms(*pair) for pair in zip(asked, askers, strict=True)]
        questions = encoder.encode(as_table(asked), skills=self.model not in (ROUTER, EXPERTISE))
        titles = (set(encoder.tokeniser.terms(one["title"])) for one in asked)
        unknown = np.array([len(terms.difference(encoder.columns)) for terms in titles])
        vectors = encoder.lexicon.vectors(questions, unknown)
        evidence = (self.published.explainer.index.about(vectors, at) for at in range(len(asked)))
        routings = self._routings(questions, evidence, [(found or [])[1:] for found in askers])
        return [
            replace(
                routing,
                left_out=None if found is None else self._named(found),
                unknown_tags=[tag for tag in one["tags"] if tag not in catalogue.tags],
            )
            for routing, found, one in zip(routings, askers, asked, strict=True)
        ]

    def of_rows(self, rows: np.ndarray) -> list[Routing]:
        """For questions of the catalogue. Those who have replied already are not named."""
        published = self.published
        evidence = map(published.explainer.evidence_for, rows.tolist())
        barred = published.catalogue.answerers_of(rows)
        return self._routings(published.history.questions[rows], evidence, barred)

    def _in_our_terms(self, question: dict[str, Any], askers: list[int] | None) -> dict[str, Any]:
        catalogue = self.published.catalogue
        tags = [tag.lower() for tag in question["tags"] or ()]
        return question | {
            "asker_id": catalogue.people["id"][askers[0]] if askers else question["asker_id"],
            "tags": tags and split_tags(tags, catalogue.spaced_tags),
        }

    def _named(self, rows: list[int]) -> list[Named]:
        people = self.published.catalogue.people
        return [Named(people["id"][row], people["name"][row]) for row in rows if self.allowed[row]]

    def _routings(
        self, questions: Questions, evidence: Iterable[Evidence], barred: list[list[int]]
    ) -> list[Routing]:
        """`barred` has, for each question, those besides its asker who are not to be named."""
        explainer, count = self.published.explainer, self.top + max(map(len, barred), default=0)
        people, scores = (part.tolist() for part in self._best(questions, count))
        ids, askers = (questions.table[name].to_list() for name in ("id", "asker_id"))
        starts, routings = questions.words.indptr.tolist(), []
        for row, shown in enumerate(evidence):
            experts = [
                explainer.expert(shown, person, score, is_chance=self.model == ROUTER)
                for person, score in zip(people[row], scores[row], strict=True)
                if person >= 0 and person not in barred[row]
            ][: self.top]
            if starts[row] == starts[row + 1]:
                routings.append(Routing(ids[row], [], UNKNOWN_WORDS))
            elif not experts or any(expert.basis == "knowledge" for expert in experts):
                routings.append(Routing(ids[row], experts, None if experts else NOBODY))
            else:
                others = self.allowed.copy()
                others[barred[row] + self.published.catalogue.finder.with_id(askers[row])] = False
                note, specialist = explainer.in_their_stead(shown, others)
                routings.append(Routing(ids[row], experts, note, specialist))
        return routings

    def _best(self, questions: Questions, count: int) -> tuple[np.ndarray, np.ndarray]:
        if self.model == ROUTER:
            return self.published.model(ROUTER).top(questions, count, self.allowed)
        askers = rows_of(questions.table["asker_id"], self.published.catalogue.people["id"])
        best = [
            Candidates(askers[block], allowed=self.allowed).best(scores, count)
            for block, scores in scores_in_blocks(self.published, self.model, questions)
        ]
        people, scores = map(np.concatenate, zip(*best, strict=True))
        return people, scores
