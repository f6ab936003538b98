"""What the ranker learns from: past questions, as they would have reached the router."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.moments import DAY, microseconds
from whoknows.history import History, Questions
from whoknows.models.candidates import Candidates, block_size
from whoknows.models.model import HORIZON
from whoknows.models.outcomes import can_judge, first_answer_times
from whoknows.models.router.features.table import Features, PackedFeatures
from whoknows.models.router.observed import Observed
from whoknows.models.router.queries import Queries
from whoknows.models.router.shortlist import Shortlist
from whoknows.models.router.space import Space
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads

FIRST_SHARE = 0.1  # the oldest questions have too little before them to teach anything
HOLDOUT_SHARE, LARGEST_HOLDOUT = 0.2, 5000  # questions; those hold some dozens of late answers
# Each question is also met after a wait drawn from each of these ranges of days, if it was still
# unanswered. Late answers are rare, so for those the examples reach further back.
WAITS = {(0.01, 0.3): 0.5, (0.3, 3.0): 2.0, (3.0, 60.0): 2.0}  # times `router.questions`
SHORTEST_PERIOD = 30  # questions; fewer are not worth a space of their own
MOST_UNANSWERED = 2500  # they say nothing of order, and only calibration needs them

# The share of examples that meet each of the cases which users bring.
BARE_TITLE, UNTIMED, NO_ASKER, NO_TAGS = 0.1, 0.05, 0.06, 0.06
STALE, DAYS_STALE = 0.25, (0.02, 60.0)


@dataclass(frozen=True)
class Examples:
    """Shortlists, oldest first. One that missed the real answerer stays as it is."""

    rows: np.ndarray  # each question's row in the history
    now: np.ndarray  # microseconds
    in_holdout: np.ndarray
    judged: np.ndarray  # whether the history covers the horizon after `now`
    weight: np.ndarray  # how many questions it stands for
    features: PackedFeatures
    answered: np.ndarray  # questions × places: at any later time
    in_time: np.ndarray  # within the horizon


def holdout_of(history: History) -> slice:
    """The latest questions that can be judged, and some of the later ones."""
    asked = microseconds(history.questions.table["created"])
    judged = max(int(can_judge(history, asked).sum()), len(asked) // 2)
    start = judged - min(LARGEST_HOLDOUT, int(judged * HOLDOUT_SHARE))
    return slice(start, min(len(asked), judged + LARGEST_HOLDOUT))


def examples_of(history: History, settings: Settings) -> tuple[Examples, Observed]:
    """The examples, and the history as observed in the space that the holdout saw.

    A space knows who answered what, so each example is read in one that was fitted before its
    question was asked.
    """
    asked, holdout = microseconds(history.questions.table["created"]), holdout_of(history)
    rows, now, weight = _draw(history, asked, holdout, settings)
    questions, cutoffs = _as_users_bring_them(history.questions[rows], rows, now, settings.seed)
    size, answered_at = settings.router.shortlist, microseconds(history.answers["created"])
    features = PackedFeatures.empty(len(rows), size)

    def read(observed: Observed, block: np.ndarray) -> None:
        queries = Queries.of(questions[block], observed, cutoffs[block])
        features[block] = Features.of(Shortlist.of(queries, observed, size), queries, observed)

    observed: Observed | None = None
    for start, stop in _periods(int(rows.min(initial=holdout.start)), holdout.start, len(asked)):
        space = Space.fit(history, int(answered_at.searchsorted(asked[start])), settings.seed)
        observed = observed.in_space(space, history) if observed else Observed.of(history, space)
        some = np.flatnonzero((rows >= start) & (rows < stop))
        parts = [some[part] for part in blocks(len(some), block_size(len(history.people)))]
        in_threads(partial(read, observed), parts, "Reading features")
    assert observed

    delays = answer_times(history, rows, features.people) - now[:, None]
    examples = Examples(
        rows,
        now,
        in_holdout=now >= asked[holdout.start],
        judged=can_judge(history, now),
        weight=weight,
        features=features,
        answered=np.isfinite(delays),
        in_time=delays <= HORIZON.days * DAY,
    )
    return examples, observed


def answer_times(history: History, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
    """When each of a question's people first answered it, in microseconds, or infinity."""
    answers = history.answers.unique(["question", "person"], keep="first")
    order = np.arange(1, answers.height + 1)
    cells = answers["question"].to_numpy(), answers["person"].to_numpy()
    matrix = sparse.csr_array((order, cells), (len(history.questions), len(history.people)))
    found = matrix[rows].tocoo()
    case, place = np.nonzero(people[found.row] == found.col[:, None])
    times = np.full(people.shape, np.inf)
    times[found.row[case], place] = microseconds(answers["created"])[found.data[case] - 1]
    return times


def _periods(first: int, holdout: int, count: int) -> Iterator[tuple[int, int]]:
    """Runs of rows from `first` on, in each of which the history about doubles.

    The last one has the whole holdout.
    """
    bounds = [count]
    while bounds[0] // 2 > max(1.5 * first, SHORTEST_PERIOD):
        bounds.insert(0, min(holdout, bounds[0] // 2))
    return pairwise([first, *bounds])


def _draw(
    history: History, asked: np.ndarray, holdout: slice, settings: Settings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each example's question, its moment and its weight, in order of question."""
    generator, count = np.random.default_rng(settings.seed), len(asked)
    everything = np.arange(int(count * FIRST_SHARE), holdout.stop)
    answered = np.zeros(count, bool)
    question, person = (history.answers[name].to_numpy() for name in ("question", "person"))
    known = history.questions.known_at(pl.col("created"))
    answered[question[Candidates.as_of(history, known).include(question, person)]] = True
    first_answer, parts = first_answer_times(history), []
    for (shortest, longest), reach in {(0.0, 0.0): 1.0, **WAITS}.items():
        waits = _log_uniform(generator, shortest, longest, count) if longest else np.zeros(count)
        now = asked + (waits * DAY).astype(np.int64)
        oldest = min(holdout.start, max(holdout.stop - int(reach * settings.router.questions), 0))
        wanted = (now >= asked[oldest]) & (now <= asked[holdout.stop - 1]) & (first_answer >= now)
        wanted &= answered | ((now >= asked[holdout.start]) & can_judge(history, now))
        rows = everything[wanted[everything]]
        parts.append((rows, now[rows]))
    rows, now = map(np.concatenate, zip(*parts, strict=True))
    share = np.where(
        answered[rows], 1, MOST_UNANSWERED / max((~answered[rows]).sum(), MOST_UNANSWERED)
    )
    kept = np.flatnonzero(generator.random(len(rows)) < share)
    kept = kept[np.argsort(rows[kept], kind="stable")]
    return rows[kept], now[kept], 1 / share[kept]


def _as_users_bring_them(
    questions: Questions, rows: np.ndarray, now: np.ndarray, seed: int
) -> tuple[Questions, np.ndarray]:
    """The questions, some with parts hidden, and the moments from which posts are hidden too."""
    generator, count = np.random.default_rng([seed, 1]), len(rows)

    def draw() -> np.ndarray:
        """By row, so that a question's case does not depend on which others are examples."""
        return generator.spawn(1)[0].random(rows.max(initial=0) + 1)[rows]

    def unless(hidden: np.ndarray, name: str, blank: list[str] | None = None) -> pl.Expr:
        return pl.when(pl.Series(~hidden)).then(name).otherwise(blank)

    bare = draw() < BARE_TITLE
    untimed = (bare | (draw() < UNTIMED)) & (now == microseconds(questions.table["created"]))
    freshest, stalest = DAYS_STALE
    days_stale = (draw() < STALE) * freshest * (stalest / freshest) ** draw()
    table = questions.known_at(pl.Series(now)).table.with_columns(
        unless(untimed, "created"),
        unless(untimed, "known_at"),
        unless(bare, "id"),
        unless(bare, "mentions"),
        unless(bare | (draw() < NO_ASKER), "asker_id"),
        unless(bare | (draw() < NO_TAGS), "tags", blank=[]),
    )
    texts = sparse.vstack([questions.words, questions.title_words], format="csr")
    words = texts[np.arange(count) + count * bare]
    return replace(questions, table=table, words=words), now - (days_stale * DAY).astype(np.int64)


def _log_uniform(generator: np.random.Generator, low: float, high: float, count: int) -> np.ndarray:
    return low * (high / low) ** generator.spawn(1)[0].random(count)
