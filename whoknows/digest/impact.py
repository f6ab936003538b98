"""Whether digests help: the community week by week, before and after, and against the holdout."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from whoknows.digest.effect import Effect, effect_of
from whoknows.serving.advisor import Advisor
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.names import folded
from whoknows.serving.preferences import read_preferences
from whoknows.storage.asked import Record
from whoknows.storage.choices import read_choices
from whoknows.storage.named import Named
from whoknows.storage.workspace import Home

WEEK = timedelta(weeks=1)  # an answer counts if it comes within it, so that all weeks compare
WEEKS, MOST_WEEKS = 12, 520
BUSIEST = 3
NO_PROOF = (
    "Before against after is no proof: seasons, releases and people coming and going move these "
    "figures too."
)
NO_HOLDOUT = (
    "There is no telling yet what digests change.",
    "Set `digest.holdout` to a share such as 0.2. That share of the questions is then routed late, "
    "for comparison.",
)
NOTHING_SENT = "No digest has been sent yet.", "These figures owe nothing to whoknows."


@dataclass(frozen=True)
class Period:
    start: date
    days: int
    complete: bool  # all of its questions have had their week
    questions: int  # announcements aside
    answered_share: float | None  # within a week
    hours_to_answer: float | None  # the median, among those
    answerers: int
    busiest_share: float | None  # of its answers, by the three who gave most
    requests: int
    requests_to_busiest: int
    taken: int
    declines: int  # "Not my subject" and "Not now"
    opt_outs: int


# A heading for each figure, and how it is written.
COLUMNS = {
    "questions": ("Questions", "{:,}"),
    "answered_share": ("Answered in a week", "{:.0%}"),
    "hours_to_answer": ("Hours to an answer", "{:,.1f}"),
    "answerers": ("People answering", "{:,}"),
    "busiest_share": ("By the busiest 3", "{:.0%}"),
    "requests": ("Requests", "{:,}"),
    "requests_to_busiest": ("To the busiest 3", "{:,}"),
    "taken": ("Taken", "{:,}"),
    "declines": ("Declined", "{:,}"),
    "opt_outs": ("Opt-outs", "{:,}"),
}


def cells(period: Period) -> list[str]:
    figures = ((getattr(period, name), form) for name, (_, form) in COLUMNS.items())
    return ["–" if value is None else form.format(value) for value, form in figures]


@dataclass(frozen=True)
class Impact:
    community: str
    first_request: datetime | None
    weeks: list[Period]  # from Monday in UTC, oldest first
    before: Period | None  # as long as `after`
    after: Period | None  # whole weeks from the first request on, whose questions have had theirs
    holdout: Effect | None
    verdict: list[str]  # in sentences; the first is a headline
    caveat: str = NO_PROOF

    def as_json(self) -> dict[str, Any]:
        return TypeAdapter(Impact).dump_python(self, mode="json")


def impact_of(advisor: Advisor, weeks: int = WEEKS) -> Impact:
    home, catalogue = advisor.home, (advisor.successor() or advisor).catalogue
    record = Record(home)
    events = _Events(catalogue, record.asks(), _opt_out_times(home))
    first = events.asks.select(pl.min("at")).item()
    monday = _monday(events.last)
    starts = [monday - back * WEEK for back in reversed(range(weeks))]
    oldest = catalogue.texts["created"][0]
    # Both sides are whole weeks, so that weekends weigh alike.
    length = first and WEEK * min(
        (catalogue.newest - first) // WEEK - 1, (first - oldest) // WEEK, weeks
    )
    compares = bool(length and length >= WEEK)
    effect = effect_of(catalogue, record.draws())
    return Impact(
        home.name,
        first,
        [events.period(start, WEEK) for start in starts if start + WEEK > oldest],
        events.period(first - length, length) if compares else None,
        events.period(first, length) if compares else None,
        effect,
        effect.sentences() if effect else [*(NO_HOLDOUT if first else NOTHING_SENT)],
    )


class _Events:
    def __init__(self, catalogue: Catalogue, asks: pl.DataFrame, opt_outs: list[datetime]) -> None:
        self._newest, self._opt_outs = catalogue.newest, opt_outs
        # A request dated after the present was made under a wrong clock.
        self.asks = asks.filter(pl.col("at") <= max(datetime.now(UTC), catalogue.newest))
        firsts = (
            catalogue.replies.filter(role="answer")
            .group_by("question")
            .agg(first=pl.min("created"))
        )
        self._questions = (
            catalogue.questions.select(
                "created", "announcement", question=pl.int_range(pl.len(), dtype=pl.Int32)
            )
            .filter(~pl.col("announcement"))
            .join(firsts, on="question", how="left")
            .select("created", wait=pl.col("first") - pl.col("created"))
        )
        ids = catalogue.people["id"].gather(catalogue.answers["person"])
        self._answers = catalogue.answers.select("created", user_id=ids)

    @property
    def last(self) -> datetime:
        """The weeks go on past the newest post only where digests do."""
        times = self.asks.select(pl.max("at", "replied")).row(0)
        opt_outs = self._opt_outs if self.asks.height else []
        return max(filter(None, [self._newest, *times, *opt_outs]))

    def period(self, start: datetime, length: timedelta) -> Period:
        def during(frame: pl.DataFrame, column: str) -> pl.DataFrame:
            return frame.filter(pl.col(column).is_between(start, start + length, closed="left"))

        questions, requests = during(self._questions, "created"), during(self.asks, "at")
        hours = questions.filter(pl.col("wait") <= WEEK)["wait"].dt.total_hours(fractional=True)
        people = during(self._answers, "created").group_by("user_id").len()
        busiest = people.sort("len", "user_id", descending=True).head(BUSIEST)
        replies = during(self.asks, "replied")["reply"]
        return Period(
            start=start.date(),
            days=length.days,
            complete=start + length + WEEK <= self._newest,
            questions=questions.height,
            answered_share=len(hours) / questions.height if questions.height else None,
            hours_to_answer=hours.to_frame().median().item(),
            answerers=people.height,
            busiest_share=sum(busiest["len"]) / sum(people["len"]) if people.height else None,
            requests=requests.height,
            requests_to_busiest=requests.join(busiest, on="user_id", how="semi").height,
            taken=int((replies == "taken").sum()),
            declines=int((replies != "taken").sum()),
            opt_outs=sum(start <= at < start + length for at in self._opt_outs),
        )


def _opt_out_times(home: Home) -> list[datetime]:
    """One for each person. An opt-out in the preferences dates from the read that first saw it."""
    named, names = Named.read(home), read_preferences(home.preferences_file).opt_outs
    listed = {id_: at for name in names for id_, at in named[folded(name)].items()}
    times = {id_: datetime.fromisoformat(at) for id_, at in listed.items()}
    times |= {id_: one.stopped for id_, one in read_choices(home).items() if one.stopped}
    return list(times.values())


def _monday(moment: datetime) -> datetime:
    day = moment.astimezone(UTC).date()
    return datetime.combine(day - timedelta(days=day.weekday()), time(), UTC)
