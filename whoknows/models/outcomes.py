"""Where the people who really answered stand in a model's rankings."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.asof.moments import DAY, NEVER, microseconds, moments_of
from whoknows.errors import WhoknowsError
from whoknows.history import History, Questions
from whoknows.measures.ranks import ranks_of, take_best
from whoknows.models.candidates import Candidates, block_size
from whoknows.models.model import HORIZON, Model
from whoknows.work import blocks, in_threads

FEW_ANSWERS = 5  # a person with fewer earlier answers than this has few
REGULARS, REGULAR_DAYS = 10, 90  # the regulars are the ten who answered most in the last 90 days
TOP = 10


@dataclass(frozen=True)
class Cases:
    """Questions of a history, each to be ranked from what was known before its `known_at`."""

    history: History
    rows: np.ndarray  # in the history, ascending
    questions: Questions

    @classmethod
    def new(cls, history: History, rows: np.ndarray) -> "Cases":
        """Each question as it was asked."""
        return cls(history, rows, history.questions[rows].known_at(pl.col("created")))

    @classmethod
    def waiting(cls, history: History, rows: np.ndarray, wait: timedelta) -> "Cases":
        """Those that had no answer after the wait, and whose `HORIZON` the history covers."""
        moments = microseconds(history.questions.table["created"])[rows] + wait // _MICROSECOND
        rows = rows[(first_answer_times(history)[rows] >= moments) & can_judge(history, moments)]
        return cls(history, rows, history.questions[rows].known_at(pl.col("created") + wait))

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.as_of(self.history, self.questions)

    @cached_property
    def answers(self) -> pl.DataFrame:
        """The candidates' answers, each with its question's `case` and `known_at` as a number."""
        cases = {"question": self.rows.astype(np.int32), "known_at": moments_of(self.questions)}
        answers = self.history.answers.join(pl.DataFrame(cases).with_row_index("case"), "question")
        fair = self.candidates.include(answers["case"].to_numpy(), answers["person"].to_numpy())
        return answers.filter(fair).sort("case", "created", "person")

    def answered(self, most: int | None = None) -> "Cases":
        """Those that a candidate answered, at any later time, or the latest so many of them."""
        kept = np.unique(self.answers["case"].to_numpy())[::-1][:most][::-1]
        return Cases(self.history, self.rows[kept], self.questions[kept])


_MICROSECOND = timedelta(microseconds=1)


def outcomes(model: Model, cases: Cases, label: str | None = None) -> pl.DataFrame:
    """One row per case. A rank is the best among the candidates who answered, or null.

    `question` is the row in the history. `rank` counts all who answered, `accepted_rank` the one
    whose answer was accepted, and `few_rank` those who had few answers. `people` are the first
    ten, padded with -1, with their `scores` and whether each answered `in_time`: within the
    `HORIZON`. The columns that begin with `beyond_` leave the regulars out of both the ranking and
    the truth, and have the first person alone.
    """
    history, answers, candidates = cases.history, cases.answers, cases.candidates
    case, person, known_at = (answers[name].to_numpy() for name in ("case", "person", "known_at"))
    regulars = regulars_at(history, moments_of(cases.questions))
    accepted = answers["accepted"].to_numpy()
    had_few = _nth_answer_times(history, FEW_ANSWERS)[person] >= known_at
    in_time = microseconds(answers["created"]) - known_at <= HORIZON // _MICROSECOND

    def rank(block: slice) -> pl.DataFrame:
        scores = candidates[block].mask(_scores(model, cases.questions[block], history))
        inside = slice(*np.searchsorted(case, [block.start, block.stop]))
        rows, people = case[inside] - block.start, person[inside]

        def best_rank(right: np.ndarray | slice = slice(None)) -> np.ndarray:
            best = np.full(len(scores), -np.inf, scores.dtype)
            np.maximum.at(best, rows[right], scores[rows, people][right])
            return ranks_of(scores, best)

        def leaders(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            named, their_scores = take_best(scores, count, strike_out=False)
            hits = np.zeros(named.shape, bool)
            np.logical_or.at(hits, rows, (named[rows] == people[:, None]) & in_time[inside, None])
            return named, their_scores, hits

        ranks = {
            "rank": best_rank(),
            "accepted_rank": best_rank(accepted[inside]),
            "few_rank": best_rank(had_few[inside]),
        }
        top = dict(zip(("people", "scores", "in_time"), leaders(TOP), strict=True))
        row, place = np.nonzero(regulars[block] >= 0)
        scores[row, regulars[block][row, place]] = -np.inf
        _, score, hit = leaders(1)
        beyond = {"beyond_rank": best_rank(), "beyond_scores": score, "beyond_in_time": hit}
        columns = {"question": cases.rows[block], **ranks, **top, **beyond}
        return pl.DataFrame(columns, nan_to_null=True)

    parts = blocks(len(cases.rows), block_size(len(history.people))) or [slice(0, 0)]
    return pl.concat(in_threads(rank, parts, label))


def reciprocal(ranks: pl.Series) -> np.ndarray:
    """The reciprocal rank of each question that has a rank."""
    return 1 / ranks.drop_nulls().to_numpy()


def first_answer_times(history: History) -> np.ndarray:
    """Per question, in microseconds; the end of time where it has no answer."""
    times, answers = np.full(len(history.questions), NEVER), history.answers
    np.minimum.at(times, answers["question"].to_numpy(), microseconds(answers["created"]))
    return times


def can_judge(history: History, moments: np.ndarray) -> np.ndarray:
    """Whether the history covers the `HORIZON` after each moment."""
    times = history.questions.table["created"], history.answers["created"]
    end = max(microseconds(posts[-1:]).max(initial=0) for posts in times)
    return moments <= end - HORIZON // _MICROSECOND


def regulars_at(history: History, moments: np.ndarray) -> np.ndarray:
    """Moments × `REGULARS`, padded with -1, as of the midnight before each moment."""
    answered, people = (
        microseconds(history.answers["created"]),
        history.answers["person"].to_numpy(),
    )
    days, day_of = np.unique(moments // DAY, return_inverse=True)
    spans = np.searchsorted(answered, np.column_stack([days - REGULAR_DAYS, days]) * DAY)
    regulars = np.full((len(days), REGULARS), -1, np.int32)
    for row, (start, stop) in zip(regulars, spans, strict=True):
        counts = np.bincount(people[start:stop])
        active = np.flatnonzero(counts)
        busiest = active[np.argsort(-counts[active], kind="stable")[:REGULARS]]
        row[: len(busiest)] = busiest
    return regulars[day_of]


def _scores(model: Model, questions: Questions, history: History) -> np.ndarray:
    """A copy to change. The model may be anyone's, so its promises are checked."""
    name, shape = type(model).__name__, (len(questions), len(history.people))
    scores = np.asarray(model.score(questions)) if len(questions) else np.empty(shape, np.float32)
    if scores.shape != shape:
        raise WhoknowsError(
            f"{name}.score gave an array of shape {scores.shape}. It must give {shape}: a row for "
            "each question, and a column for each person of the history that it last observed."
        )
    scores = scores.astype(np.float32 if scores.dtype == np.float32 else np.float64, order="C")
    if not np.isfinite(scores).all():
        raise WhoknowsError(f"{name}.score gave NaN or infinity. Every score must be finite.")
    return scores


def _nth_answer_times(history: History, nth: int) -> np.ndarray:
    """When each person gave their nth answer, or the end of time."""
    answers = history.answers.filter(pl.int_range(pl.len()).over("person") == nth - 1)
    times = np.full(len(history.people), NEVER)
    times[answers["person"].to_numpy()] = microseconds(answers["created"])
    return times
