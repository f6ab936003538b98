"""Digests over a replayed month of physics, against handing each question to its top three."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import Row, real, table, tokenised
from whoknows.digest.assignment import Limits, assign, shortlist
from whoknows.digest.planning import PLAN, plan
from whoknows.digest.roster import Roster
from whoknows.digest.situation import Chances, Situation
from whoknows.evaluation.replay import cut_of
from whoknows.flows.reading import encode
from whoknows.history import History
from whoknows.measures.intervals import estimate
from whoknows.models.router.model import Router
from whoknows.serving.catalogue import Catalogue
from whoknows.serving.preferences import Preferences
from whoknows.settings import Settings
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import ASKS
from whoknows.tasks import serving

MONTH = timedelta(days=30)
SETTINGS = DigestSettings()

Policy = Callable[[Situation, Chances], pl.DataFrame]


@dataclass(frozen=True)
class Replay:
    """Each question's chances come from a router fitted before `start`, as of its asking."""

    catalogue: Catalogue
    start: datetime
    rows: np.ndarray
    scores: np.ndarray

    def chances(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        yield self.scores[np.searchsorted(self.rows, rows)]

    def as_of(self, now: datetime) -> Catalogue:
        """The catalogue without the future. A dump does not say what was closed by then."""
        whole = self.catalogue
        answers = whole.answers.filter(pl.col("created") < now)
        asked = whole.questions.filter(pl.col("created") < now)
        answered = np.bincount(answers["question"], minlength=asked.height) > 0
        latest = answers.group_by("person").agg(last_answer=pl.col("created").max())
        people = whole.people.select("id", "name", person=pl.int_range(pl.len(), dtype=pl.Int32))
        return replace(
            whole,
            texts=whole.texts.head(asked.height),
            states=whole.states.head(asked.height).with_columns(unanswered=pl.Series(~answered)),
            people=people.join(latest, on="person", how="left", maintain_order="left"),
            answers=answers,
            newest=now,
        )

    def run(self, policy: Policy, every: timedelta) -> pl.DataFrame:
        """All that a policy plans, with the time of each ask in `at`."""
        roster = Roster.of(Preferences(), self.catalogue.people)
        asks, made = ASKS.to_frame(), []
        for step in range(1, MONTH // every + 1):
            now = self.start + step * every
            situation = Situation(self.as_of(now), roster, asks, SETTINGS, now)
            pairs = policy(situation, self.chances)
            asks = situation.after(pairs).asks
            made.append(pairs.with_columns(at=now))
        return pl.concat(made)

    def reached(self, asks: pl.DataFrame) -> np.ndarray:
        """Per question, whether it was sent to someone who then really answered it."""
        answers = self.catalogue.answers.cast({"question": pl.Int64, "person": pl.Int64})
        hits = asks.join(answers, on=["question", "person"])["question"]
        return np.isin(self.rows, hits) & self._unseen()

    def _unseen(self) -> np.ndarray:
        """The backlog at the start takes up room, but the router was fitted on it."""
        return (self.catalogue.questions["created"].gather(self.rows) >= self.start).to_numpy()


def top_three(situation: Situation, chances: Chances, next_best: bool) -> pl.DataFrame:
    """Newest question first. With `next_best`, someone whose cap is full gives way to the next."""
    due, room = situation.due, situation.room.copy()
    rows = list(situation.allowed_chances(due, chances, np.arange(len(room))))
    pairs = []
    for at in due["question"].arg_sort(descending=True):
        row = rows[at] * ((room if next_best else situation.caps) > 0)
        for person in np.argpartition(-row, due["places"][at] - 1)[: due["places"][at]]:
            if room[person] > 0 and row[person] > 0:
                room[person] -= 1
                pairs.append((due["question"][at], int(person), float(row[person])))
    return pl.DataFrame(pairs, schema=PLAN, orient="row")


def broken_caps(asks: pl.DataFrame) -> int:
    """Counted from the asks alone, without the planner's bookkeeping."""

    def over(key: str, days: float, cap: int) -> int:
        windows = asks.rolling("at", period=timedelta(days=days), group_by=key).agg(pl.len())
        return int((windows["len"] > cap).sum())

    return (
        over("person", SETTINGS.period_days, SETTINGS.per_person)
        + over("question", SETTINGS.escalate_days - 1 / 24, SETTINGS.per_question)
        + int(asks.select("question", "person").is_duplicated().sum())
    )


def compare(replay: Replay, name: str, every: timedelta) -> Iterator[Row]:
    asks = replay.run(plan, every)
    ours, broken = replay.reached(asks), broken_caps(asks)
    yield Row(f"{name} digests: caps broken", f"{broken} in {asks.height:,} asks", "0", not broken)
    for rival, next_best in (("its top three", False), ("the top three with room", True)):
        theirs = replay.reached(replay.run(partial(top_three, next_best=next_best), every))
        lead = estimate(len(ours) * (ours.astype(int) - theirs), seed=0)
        yield Row(
            f"{name} digests: questions that reach an answerer, against each going to {rival}",
            f"{ours.sum() / theirs.sum():.2f}× ({ours.sum()} and {theirs.sum()}; "
            f"lead {lead['low']:.0f} to {lead['high']:.0f})",
            "over 1×",
            bool(ours.sum() > theirs.sum()),
        )


def growth(replay: Replay) -> Row:
    """The assignment alone, as if all these questions were open at once."""

    def seconds(count: int) -> float:
        start = time.process_time()
        room = np.full(replay.scores.shape[1], SETTINGS.per_person)
        limits = Limits(np.full(count, SETTINGS.per_question), np.ones(count), room)
        assign(shortlist(replay.scores[:count], limits), limits)
        return time.process_time() - start

    few, many = seconds(300), seconds(3000)
    what = f"Assigning 3,000 questions against 300, among {replay.scores.shape[1]:,} people"
    return Row(what, f"{many / few:.0f}× ({many:.1f} s and {few:.2f} s)")


def replay_of_physics() -> Replay:
    settings = Settings()
    with tokenised(real("physics-2018.7z"), settings) as (run, posts):
        past = encode(run, posts, for_replay=True)
        shown = run(serving.catalogue, posts.tables, past.history, past.encoder)
        catalogue, history = (
            run.result(shown).load(Catalogue),
            run.result(past.history).load(History),
        )
    created = catalogue.questions["created"]
    start = cut_of(created, settings)
    router = Router.fit(history.before(start), settings).observe(history)
    first = start - timedelta(days=SETTINGS.open_days)
    rows = created.is_between(first, start + MONTH).arg_true().to_numpy()
    scores = router.score(history.questions[rows].known_at(pl.col("created")))
    return Replay(catalogue, start, rows, scores)


def measure() -> list[Row]:
    replay = replay_of_physics()
    daily = compare(replay, "Daily", timedelta(days=1))
    return [*daily, *compare(replay, "Hourly", timedelta(hours=1)), growth(replay)]


if __name__ == "__main__":
    print(table(measure()))
