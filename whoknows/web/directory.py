"""One release's people, topics and open questions. Whoever has opted out is in none of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import ROUTER, Advisor, Routing, Suggestion
from whoknows.serving.preferences import folded
from whoknows.serving.reasons import LEAST_LIKENESS, Expert
from whoknows.serving.requests import Question
from whoknows.web.charts import Charts

SIMILAR_PEOPLE = 6

Item = TypeVar("Item")
Kind = Literal["tag", "topic"]
Gap = Literal["neglected", "fragile"]


class NobodyFound(WhoknowsError):
    pass


@dataclass(frozen=True)
class Listing(Generic[Item]):
    total: int
    items: list[Item]


@dataclass(frozen=True)
class Interest:
    name: str
    answers: int


@dataclass(frozen=True)
class Person:
    user_id: str
    name: str
    url: str | None
    answers: int
    answers_lately: int
    last_active: datetime
    topics: list[Interest]


@dataclass(frozen=True)
class Month:
    start: date
    answers: int


@dataclass(frozen=True)
class Profile(Person):
    activity: list[Month]  # up to the newest post: since their first answer, and a year at least
    similar: list[Person]


@dataclass(frozen=True)
class Leader:
    user_id: str
    name: str
    answers: int


@dataclass(frozen=True)
class Topic:
    """A tag or a learnt topic, over the community's recent questions."""

    kind: Kind
    name: str
    questions: int
    answers: int
    unanswered: float
    top_share: float | None
    neglected: bool
    fragile: bool
    leaders: list[Leader]


@dataclass(frozen=True)
class OpenQuestion:
    id: str
    title: str
    url: str | None
    created: datetime
    tags: list[str]
    experts: list[Expert]
    note: str | None


class Directory:
    def __init__(self, advisor: Advisor, open_days: float) -> None:
        self.advisor = advisor
        self.open_days = open_days
        self.catalogue = advisor.catalogue
        self.charts = Charts(self.catalogue.subjects)
        self.models_asked_for: set[str] = set()  # the next release loads these in advance

    def warm(self, models: Iterable[str]) -> None:
        """Load the router and these models now, so that no request waits for them."""
        latest = self.advisor.history.questions[-1:]
        for model in {ROUTER, *models}:
            self.advisor.rank(latest, model=model)
        self.advisor.route([{"title": "warm"}])

    def route(self, questions: Sequence[Question], top: int, model: str) -> list[Routing]:
        self.models_asked_for.add(model)
        return self.advisor.route(questions, top=top, model=model)

    def latest_titles(self, count: int) -> list[str]:
        latest = self.catalogue.questions.tail(50).filter(closed=False)["title"].reverse()
        return [title for title in latest if title][:count]

    def people(self, search: str, window: slice) -> Listing[Person]:
        """Those whose name holds every word, or whose id it is. Exact first, then the active."""
        wanted = folded(pl.Series([search]))[0]
        exact = (pl.col("folded") == wanted) | (pl.col("id") == search.strip())
        found = self._by_activity.filter(
            pl.lit(pl.Series(self.advisor.allowed())).gather("row"),
            _holds_words(pl.col("folded"), wanted) | exact,
        ).sort(~exact, maintain_order=True)
        return Listing(found.height, [self._person(row) for row in found["row"][window]])

    def profile(self, user_id: str) -> Profile:
        allowed = self.advisor.allowed()
        row = self._row_of(user_id, allowed)
        likeness = np.where(allowed, self.catalogue.likeness_to(row), 0)
        likeness[row] = 0
        nearest = np.argsort(-likeness, kind="stable")[:SIMILAR_PEOPLE]
        similar = nearest[likeness[nearest] >= LEAST_LIKENESS].tolist()
        return Profile(
            **vars(self._person(row)),
            activity=self._months(row),
            similar=[self._person(other) for other in similar],
        )

    def suggestions(self, user_id: str, top: int) -> list[Suggestion]:
        self._row_of(user_id, self.advisor.allowed())
        return self.advisor.suggest(user_id, top=top, days=self.open_days)

    def topics(
        self, kind: Kind | None, search: str, gap: Gap | None, window: slice
    ) -> Listing[Topic]:
        """Busiest first, after any whose name is just what was searched for."""
        names, wanted = folded(self.catalogue.subjects["name"]), folded(pl.Series([search]))[0]
        found = (
            self.catalogue.subjects.with_columns(folded=names)
            .filter(
                _holds_words(pl.col("folded"), wanted),
                pl.col("kind") == kind if kind else True,
                pl.col(gap) if gap else True,
            )
            .sort(pl.col("folded") != wanted, maintain_order=True)
        )
        shown = found[window].select(field.name for field in fields(Topic))
        allowed = self.advisor.allowed()
        return Listing(found.height, [self._topic(facts, allowed) for facts in shown.to_dicts()])

    def open_questions(self, days: float, top: int, window: slice) -> Listing[OpenQuestion]:
        """Longest waiting first, each with whom to ask."""
        waiting = self.advisor.open_rows(days)
        rows = waiting[window]
        if not len(rows):
            return Listing(len(waiting), [])
        routings = self.advisor.rank_open(rows, top=top)
        shown = self.catalogue.questions[rows].select("id", "title", "url", "created", "tags")
        return Listing(
            len(waiting),
            [
                OpenQuestion(**facts, experts=routing.experts, note=routing.note)
                for facts, routing in zip(shown.to_dicts(), routings, strict=True)
            ],
        )

    @cached_property
    def _by_activity(self) -> pl.DataFrame:
        people = self.catalogue.people
        return (
            people.with_row_index("row")
            .with_columns(folded=folded(people["name"]))
            .sort("answers_lately", "answers", descending=True, maintain_order=True)
            .select("row", "id", "folded")
        )

    def _row_of(self, user_id: str, allowed: np.ndarray) -> int:
        """Someone who has opted out looks just like someone who is not there."""
        row = self.catalogue.people["id"].index_of(user_id)
        if row is None or not allowed[row]:
            raise NobodyFound("Nobody with this id is listed. Search the people by name.")
        return row

    def _person(self, row: int) -> Person:
        facts = self.catalogue.people.row(row, named=True)
        return Person(
            user_id=facts["id"],
            name=facts["name"],
            url=facts["url"],
            answers=facts["answers"],
            answers_lately=facts["answers_lately"],
            last_active=facts["last_active"],
            topics=[Interest(**topic) for topic in facts["topics"]],
        )

    def _months(self, row: int) -> list[Month]:
        times = self.catalogue.answers["created"][self.catalogue.answers_of(row)]
        counts = dict(times.dt.date().dt.month_start().value_counts().rows())
        last = self.catalogue.newest.date()
        first = min(*counts, date(last.year - 1, last.month, 1))
        months = pl.date_range(first, last, "1mo", eager=True)
        return [Month(start, counts.get(start, 0)) for start in months]

    def _topic(self, facts: dict[str, Any], allowed: np.ndarray) -> Topic:
        ids, names = self.catalogue.people["id"], self.catalogue.people["name"]
        facts["leaders"] = [
            Leader(ids[leader["person"]], names[leader["person"]], leader["answers"])
            for leader in facts["leaders"]
            if allowed[leader["person"]]
        ]
        return Topic(**facts)


def _holds_words(text: pl.Expr, search: str) -> pl.Expr:
    return pl.all_horizontal(True, *(text.str.contains(w, literal=True) for w in search.split()))
