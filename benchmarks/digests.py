"""Digests over replayed history, against those of the released version under its defaults."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.digest_replay import Replay
from benchmarks.harness import Row, real, released_python, run_process, table
from whoknows.asof.moments import microseconds
from whoknows.history import rows_of
from whoknows.measures.intervals import estimate
from whoknows.models.outcomes import regulars_at
from whoknows.settings import Settings
from whoknows.settings.digest import DigestSettings

# The days that are replayed from the cut on, and the minutes between digests. `schedule` has five,
# which over half a year would take too long. The digest's constants come from later months.
PERIODS = {"slicer-2026": (180, 15), "physics-2018.7z": (30, 5)}


@dataclass(frozen=True)
class Outcome:
    requests: int
    to_busiest: int  # the three who had answered most in the 90 days before
    reached: np.ndarray  # per question: it was sent to someone who answered it afterwards
    reached_others: np.ndarray  # the same, counting only people outside the ten busiest
    is_announcement: np.ndarray  # per question; the released version sends these too

    @classmethod
    def of(cls, asks: pl.DataFrame, replay: Replay, start: datetime, days: int) -> "Outcome":
        """The backlog at the start counts for requests, but not for reach."""
        catalogue = replay.catalogue
        people = rows_of(asks["user_id"], catalogue.people["id"])
        among = regulars_at(replay.history, microseconds(asks["at"])) == people[:, None]
        questions = rows_of(asks["question_id"], catalogue.texts["id"])
        hits = (
            asks.with_columns(person=people, question=questions, is_regular=among.any(axis=1))
            .join(catalogue.answers, on=["question", "person"])
            .filter(pl.col("created") >= pl.col("at"))
        )
        in_time = catalogue.texts["created"].is_between(start, start + timedelta(days=days))
        rows, others = in_time.arg_true().to_numpy(), hits.filter(is_regular=False)
        reach = np.isin(rows, hits["question"]), np.isin(rows, others["question"])
        announcements = catalogue.questions["announcement"].gather(rows).to_numpy()
        return cls(asks.height, int(among[:, :3].sum()), *reach, announcements)


def released_requests(name: str, start: datetime, days: int) -> pl.DataFrame:
    script = Path(__file__).with_name("released_digests.py")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "requests.parquet")
        run_process([released_python(), "-P", script, real(name), start, days, path])
        return pl.read_parquet(path)


def broken_caps(asks: pl.DataFrame, settings: DigestSettings) -> int:
    """Counted from the requests alone, without the planner's bookkeeping. Periods end 2% early."""

    def over(frame: pl.DataFrame, key: str, days: float, cap: int) -> int:
        windows = frame.rolling("at", period=timedelta(days=0.98 * days), group_by=key)
        return int((windows.agg(pl.len())["len"] > cap).sum())

    messages = asks.unique(["user_id", "at"], maintain_order=True)
    return (
        over(asks, "user_id", settings.period_days, settings.per_person)
        + over(asks, "user_id", 7, settings.per_week)
        + over(asks, "question_id", settings.escalate_days, settings.per_question)
        + over(messages, "user_id", settings.gap_hours / 24, 1)
        + int(asks.select("question_id", "user_id").is_duplicated().sum())
    )


def compare(site: str, ours: Outcome, theirs: Outcome) -> Iterator[Row]:
    def row(what: str, new: int, old: int, target: str = "", met: bool | None = None) -> Row:
        return Row(f"{site}: {what}", f"{new / old:.2f}× ({new:,} and {old:,})", target, met)

    def reach(what: str, new: np.ndarray, old: np.ndarray, has_target: bool) -> Row:
        lead = estimate(len(new) * (new.astype(int) - old), seed=0)
        measured = row(what, new.sum(), old.sum()).measured
        measured += f"; lead {lead['low']:.0f} to {lead['high']:.0f}"
        target = ("1× or more", bool(new.sum() >= old.sum())) if has_target else ()
        return Row(f"{site}: questions that reach {what} who then answers", measured, *target)

    busiest, requests = (ours.to_busiest, theirs.to_busiest), (ours.requests, theirs.requests)
    yield row("requests to the three busiest", *busiest, "⅓ or less", 3 * busiest[0] <= busiest[1])
    yield row("requests in all", *requests, "1× or less", requests[0] <= requests[1])
    others, real = (ours.reached_others, theirs.reached_others), ~ours.is_announcement
    yield reach("someone outside the ten busiest", *others, True)
    yield reach("such a person, announcements aside,", others[0] & real, others[1] & real, False)
    yield reach("anyone", ours.reached, theirs.reached, False)


def measure() -> list[Row]:
    rows, settings = [], Settings()
    for name, (days, minutes) in PERIODS.items():
        replay, site = Replay.of(name), name.partition("-")[0]
        asks, _ = replay.run(replay.cut, days, timedelta(minutes=minutes), settings)
        both = asks, released_requests(name, replay.cut, days)
        rows += compare(site, *(Outcome.of(one, replay, replay.cut, days) for one in both))
        broken = broken_caps(asks, settings.digest)
        rows.append(Row(f"{site}: caps broken", str(broken), "0", not broken))
    return rows


if __name__ == "__main__":
    print(table(measure()))
