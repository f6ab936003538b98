"""One release's people, topics and open questions. Whoever has opted out is in none of them."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any, get_args

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.serving.advisor import ROUTER, Advisor
from whoknows.serving.names import folded
from whoknows.serving.open_questions import in_subject, matching
from whoknows.serving.reasons import LEAST_LIKENESS
from whoknows.serving.requests import BadRequest, Question
from whoknows.serving.routing import Routing, Suggestion
from whoknows.settings import Settings
from whoknows.settings.digest import CENTURY
from whoknows.settings.loading import load_settings
from whoknows.storage.asked import Record
from whoknows.web.listings import (
    Asked,
    Gap,
    Interest,
    Kind,
    Leader,
    Listing,
    Month,
    OpenQuestion,
    Order,
    Person,
    Profile,
    Topic,
)

SIMILAR_PEOPLE = 6
WORST_BY = {"neglected": ["unanswered", "questions"], "fragile": ["top_share", "answers"]}


class NobodyFound(WhoknowsError):
    pass


class Directory:
    def __init__(self, advisor: Advisor, assignments: Sequence[str] = ()) -> None:
        """`assignments` are those of `--set`."""
        self.advisor = advisor
        self.catalogue = advisor.catalogue
        self.models_asked_for: set[str] = set()  # the next release loads these in advance
        self._assignments = assignments
        self._subjects = b"", pl.DataFrame()  # for the mask of people that was last allowed

    @property
    def settings(self) -> Settings:
        """As `whoknows.toml` stands now, so that a change to it needs no restart."""
        return load_settings(self.advisor.home.workspace.root, self._assignments)

    def warm(self, models: Iterable[str]) -> None:
        """Load the router and these models now, so that no request waits for them."""
        self.advisor.rank_open(np.arange(1))  # which loads the history
        for model in {ROUTER, *models}:
            self.advisor.route([{"title": " ".join(self.latest_titles(1))}], model=model)

    def route(self, questions: Sequence[Question], top: int, model: str) -> list[Routing]:
        self.models_asked_for.add(model)
        return self.advisor.route(questions, top=top, model=model)

    def latest_titles(self, count: int) -> list[str]:
        latest = self.catalogue.questions.tail(50).filter(announcement=False)["title"].reverse()
        return [title for title in latest if title][:count]

    def people(self, search: str, order: Order, window: slice) -> Listing[Person]:
        """Those who are meant, then those whose name holds every word."""
        is_meant = pl.col("row").is_in(self.catalogue.finder.everyone(search))
        found = self._searchable.filter(
            pl.lit(pl.Series(self.advisor.allowed())).gather("row"),
            _holds_words(pl.col("folded"), search) | is_meant,
        ).sort(is_meant, pl.col(order), "answers", descending=True, maintain_order=True)
        return Listing(found.height, [self._person(row) for row in found["row"][window]])

    def profile(self, person: str) -> Profile:
        row = self._row_of(person)
        likeness = np.where(self.advisor.allowed(), self.catalogue.likeness_to(row), 0)
        likeness[row] = 0
        nearest = np.argsort(-likeness, kind="stable")[:SIMILAR_PEOPLE]
        similar = nearest[likeness[nearest] >= LEAST_LIKENESS].tolist()
        return Profile(
            **vars(self._person(row)),
            activity=self._months(row),
            similar=[self._person(other) for other in similar],
        )

    def id_of(self, person: str) -> str:
        return self.catalogue.people["id"][self._row_of(person)]

    def suggestions(self, user_id: str, top: int) -> list[Suggestion]:
        settings = self.settings
        days = settings.digest.open_days
        return self.advisor.suggest(user_id, top=top, days=days, settings=settings.open)

    def subjects(self, kind: Kind | None = None, gap: Gap | None = None) -> pl.DataFrame:
        """Tags and topics, the busiest first. Of a gap, the worst come first."""
        allowed = self.advisor.allowed()
        mask, subjects = self._subjects
        if mask != allowed.tobytes():
            subjects = self.catalogue.subjects_among(allowed)
            self._subjects = allowed.tobytes(), subjects
        subjects = subjects.filter(kind=kind) if kind else subjects
        if not gap:
            return subjects
        return subjects.filter(gap).sort(WORST_BY[gap], descending=True, maintain_order=True)

    def topics(
        self, kind: Kind | None, search: str, gap: Gap | None, window: slice
    ) -> Listing[Topic]:
        """As `subjects`, after any whose name is just what was searched for."""
        subjects = self.subjects(kind, gap)
        found = (
            subjects.with_columns(folded=_all_folded(subjects["name"]))
            .filter(_holds_words(pl.col("folded"), search))
            .sort(pl.col("folded") != folded(search), maintain_order=True)
            .drop("folded")
        )
        waiting = self.open_rows(self.days_of_subjects)
        return Listing(
            found.height, [self._topic(one, waiting) for one in found[window].to_dicts()]
        )

    @property
    def days_of_subjects(self) -> float:
        """How far back the figures of tags and topics reach, with the first question inside."""
        length = self.catalogue.newest - self.catalogue.since + timedelta(milliseconds=1)
        return length / timedelta(days=1)

    def usual_days(self, tag: str, search: str) -> float:
        """A tag leads to the questions behind its figures, and a search looks at all."""
        if tag:
            return self.days_of_subjects
        return CENTURY if search else self.settings.digest.open_days

    def open_rows(self, days: float, tag: str = "", search: str = "") -> np.ndarray:
        """Longest waiting first."""
        rows = self.advisor.open_rows(days, self.settings.open)
        rows = in_subject(self.catalogue, rows, tag) if tag else rows
        return matching(self.catalogue, rows, search) if search else rows

    def open_questions(self, waiting: np.ndarray, top: int, window: slice) -> Listing[OpenQuestion]:
        """Some of these rows, each with whom to ask."""
        rows = waiting[window]
        if not len(rows):
            return Listing(len(waiting), [])
        shown = self.catalogue.questions[rows].select(
            "id", "title", "url", "created", "tags", "excerpt", "unanswered"
        )
        asked = self._asked(shown["id"])
        askers, routings = self.advisor.asker_names(rows), self.advisor.rank_open(rows, top=top)
        items = [
            OpenQuestion(
                **facts,
                asker=asker,
                asked=asked.get(facts["id"], []),
                experts=routing.experts,
                note=routing.note,
                quiet_specialist=routing.quiet_specialist,
            )
            for facts, asker, routing in zip(shown.to_dicts(), askers, routings, strict=True)
        ]
        return Listing(len(waiting), items)

    @cached_property
    def _searchable(self) -> pl.DataFrame:
        people = self.catalogue.people
        names = people.select(pl.concat_str("name", "handle", separator=" ", ignore_nulls=True))
        counts = people.select(get_args(Order)).with_row_index("row")
        return counts.with_columns(folded=_all_folded(names.to_series()))

    def _row_of(self, person: str) -> int:
        try:
            return self.advisor.find_person(person)
        except BadRequest as error:
            raise NobodyFound(str(error)) from None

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

    def _topic(self, facts: dict[str, Any], waiting: np.ndarray) -> Topic:
        ids, names = self.catalogue.people["id"], self.catalogue.people["name"]
        facts["leaders"] = [
            Leader(ids[one["person"]], names[one["person"]], one["answers"], one["last_active"])
            for one in facts["leaders"]
        ]
        return Topic(**facts, open=len(in_subject(self.catalogue, waiting, facts["name"])))

    def _asked(self, question_ids: pl.Series) -> dict[str, list[Asked]]:
        people = self.catalogue.people.filter(self.advisor.allowed()).select("name", user_id="id")
        asks = Record(self.advisor.home).asks()
        asks = asks.filter(pl.col("question_id").is_in(question_ids.implode()))
        named = asks.join(people, on="user_id", maintain_order="left")
        asked: dict[str, list[Asked]] = {}
        for id_, *facts in named.select("question_id", "user_id", "name", "at", "reply").rows():
            asked.setdefault(id_, []).append(Asked(*facts))
        return asked


def _all_folded(names: pl.Series) -> pl.Series:
    return pl.Series(list(map(folded, names)), dtype=pl.String)


def _holds_words(text: pl.Expr, search: str) -> pl.Expr:
    words = folded(search).split()
    return pl.all_horizontal(True, *(text.str.contains(word, literal=True) for word in words))
