"""The bodies that the API takes and gives."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from whoknows.serving.advisor import Routing, Suggestion
from whoknows.serving.requests import MAX_TOP, Question
from whoknows.settings.section import Section

MOST_QUESTIONS = 1000
MOST_EXPERTS = 20_000  # in one reply


class Ranking(Section):
    """How to rank. These may stand in the query or in the body, where they win."""

    model_config = Section.model_config | {"defer_build": False}  # FastAPI needs it built

    community: str | None = Field(
        None, max_length=200, description="Which community, if the server has several."
    )
    top: int = Field(5, ge=1, le=MAX_TOP, description="How many people to name.")
    model: Literal["router", "ql", "iglms"] = Field(
        "router",
        description="`router` ranks by the chance of an answer, `ql` by expertise alone.",
    )

    def over(self, query: "Ranking") -> "Ranking":
        given = self.model_fields_set & Ranking.model_fields.keys()
        return query.model_copy(update={name: getattr(self, name) for name in given})


class OneQuestion(Ranking, Question):
    """A new question, and how to rank for it. Fields beyond these are ignored."""

    model_config = Question.model_config | {"defer_build": False}


class Batch(Ranking):
    questions: list[Question] = Field(
        max_length=MOST_QUESTIONS, fail_fast=True, description="Each as `/api/route` takes it."
    )


@dataclass(frozen=True)
class Answerers(Routing):
    """Who should answer, best first. `note` says why, when nobody is named."""

    community: str = field(kw_only=True)


@dataclass(frozen=True)
class BatchResults:
    community: str
    results: list[Routing]


@dataclass(frozen=True)
class Suggestions:
    user_id: str
    questions: list[Suggestion]


@dataclass(frozen=True)
class Refusal:
    detail: str
