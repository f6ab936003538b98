"""The replay protocol: rank the latest questions, each from what was known at the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from whoknows.asof.moments import microseconds
from whoknows.errors import TooLittleHistory, WhoknowsError
from whoknows.history import History
from whoknows.measures.intervals import estimate, estimate_ratio, lead_over, results
from whoknows.models.model import Model
from whoknows.models.outcomes import FEW_ANSWERS, TOP, Cases, can_judge, outcomes, reciprocal
from whoknows.models.registry import model_class
from whoknows.settings import Settings

SAMPLE = 10_000  # enough for MRR to about ±0.007, however large the community
FROZEN_QUESTIONS = 400

# Variants:
FROZEN = "frozen"  # the history stands still at the cut
WAITS = {
    "waiting 1 hour": timedelta(hours=1),
    "waiting 1 day": timedelta(days=1),
    "waiting 1 week": timedelta(weeks=1),
}
# Subsets:
FEW = f"under {FEW_ANSWERS} answers"
BEYOND = "beyond the regulars"

_FOR_CALIBRATION = "in_time", "beyond_scores", "beyond_in_time"

Row = dict[str, Any]


@dataclass(frozen=True)
class Ranks:
    """A model's `outcomes` for the questions that a candidate answered."""

    replayed: pl.DataFrame  # as they were asked
    frozen: pl.DataFrame  # the first questions after the cut, ranked from what was known at the cut
    waiting: dict[str, pl.DataFrame]  # by variant: those that were still unanswered by then
    # Where scores are chances, for every question that can be judged, answered or not:
    # `variant`, `question`, and the scores and `in_time` of the people named first.
    chances: pl.DataFrame | None

    def by_variant(self) -> dict[str | None, pl.DataFrame]:
        """The variant of new questions is None."""
        return dict([(None, self.replayed), (FROZEN, self.frozen), *self.waiting.items()])


def cut_of(questions_created: pl.Series, settings: Settings) -> datetime:
    """The moment from which questions are replayed. Everything is fitted before it."""
    created = questions_created.drop_nulls().sort()
    place = min(int(len(created) * (1 - settings.replay.share)), len(created) - 1)
    if created.is_empty() or created[place] == created[0]:
        raise TooLittleHistory(
            "Replay needs questions asked at different times. Use a source that dates its posts."
        )
    return created[place]


def replay_model(name: str, history: History, cut: datetime, settings: Settings) -> Ranks:
    fitted = model_class(name, or_foreign=True).fit(_past(history, cut), settings)
    model = fitted.observe(history) if hasattr(fitted, "observe") else None
    if not hasattr(model, "score"):
        raise WhoknowsError(f"The `fit` and the `observe` of {name} must each return a model.")
    assert model is not None
    return replay_fitted(model, history, cut, settings, f"Replaying {name}")


def replay_fitted(
    model: Model, history: History, cut: datetime, settings: Settings, label: str | None = None
) -> Ranks:
    """Replay a model that was fitted before the cut and has observed the whole history."""
    rows, first = (
        _replayed_rows(history, cut, settings),
        _test_rows(history, cut)[:FROZEN_QUESTIONS],
    )
    gives_chances = getattr(model, "GIVES_CHANCES", False)
    asked = microseconds(history.questions.table["created"])
    chances = []

    def replay(variant: str | None, cases: Cases) -> pl.DataFrame:
        if not gives_chances:
            return outcomes(model, cases.answered(), label).drop(_FOR_CALIBRATION)
        ranked = outcomes(model, cases, label)
        judged = ranked.filter(can_judge(history, asked[cases.rows]))
        labelled = judged.with_columns(variant=pl.lit(variant, pl.String))
        chances.append(labelled.select("variant", "question", "scores", *_FOR_CALIBRATION))
        return ranked.drop_nulls("rank").drop(_FOR_CALIBRATION)

    frozen = Cases(history, first, history.questions[first].known_at(cut)).answered()
    return Ranks(
        replay(None, Cases.new(history, rows)),
        outcomes(model, frozen).drop(_FOR_CALIBRATION),
        {name: replay(name, Cases.waiting(history, rows, wait)) for name, wait in WAITS.items()},
        pl.concat(chances) if chances else None,
    )


def summarise(
    history: History, cut: datetime, ranks: dict[str, Ranks], settings: Settings
) -> pl.DataFrame:
    """Each model's figures, and the paired lead of the router, or the first, over the others."""
    rows, asked = [], _replayed_rows(history, cut, settings)
    ours = "router" if "router" in ranks else next(iter(ranks), "")
    for name, ranked in ranks.items():
        rows += [
            {"model": name, **labels, **estimate(cases, settings.seed)}
            for labels, cases in _figures(ranked, history, asked)
        ]
        rows += [{"model": name, **row} for row in _calibration(ranked, settings.seed)]
        if name != ours:
            rows += [
                {"model": ours, **labels, **estimate(cases, settings.seed)}
                for labels, cases in _leads(ranks[ours], ranked, name)
            ]
    return _table(rows, history, cut, settings)


def signal_worth(history: History, cut: datetime, settings: Settings) -> pl.DataFrame:
    """The MRR that each group of features adds: the router's lead over one fitted without it."""
    from whoknows.models.router.ablation import gains_by_group

    scored = Cases.new(history, _replayed_rows(history, cut, settings)).answered()
    rows = [
        {"model": "router", "metric": "mrr", "variant": lead_over(f"router without {group}")}
        | estimate(gains, settings.seed)
        for group, gains in gains_by_group(_past(history, cut), scored, settings).items()
    ]
    return _table(rows, history, cut, settings)


def _figures(ranks: Ranks, history: History, asked: np.ndarray) -> Iterator[tuple[Row, np.ndarray]]:
    """The labels of each figure that is a mean, and its value for each case."""
    for variant, ranked in ranks.by_variant().items():
        yield {"metric": "mrr", "variant": variant}, reciprocal(ranked["rank"])
        if variant != FROZEN:
            labels = {"metric": "mrr", "variant": variant, "subset": BEYOND}
            yield labels, reciprocal(ranked["beyond_rank"])
    new = ranks.replayed
    for depth in (1, 5, 10):
        yield {"metric": f"hit@{depth}"}, new["rank"].to_numpy() <= depth
    yield {"metric": "accepted-mrr"}, reciprocal(new["accepted_rank"])
    yield {"metric": "scored-share"}, np.isin(asked, new["question"])
    yield {"metric": "mrr", "subset": FEW}, reciprocal(new["few_rank"])
    yield {"metric": "top-ten-share"}, _among_top_ten(new["people"].arr.first().to_numpy())
    real = history.answers.filter(pl.col("question").is_in(new["question"].implode()))["person"]
    yield {"metric": "top-ten-share", "variant": "real"}, _among_top_ten(real.to_numpy())


def _calibration(ranks: Ranks, seed: int) -> Iterator[Row]:
    """Chances given over answers seen, for the first person named and for the first ten."""
    if ranks.chances is None:
        return
    for variant in (None, *WAITS):
        judged = ranks.chances.filter(pl.col("variant").eq_missing(variant))
        for metric, subset, prefix, depth in (
            ("calibration", None, "", 1),
            ("calibration", BEYOND, "beyond_", 1),
            (f"calibration@{TOP}", None, "", TOP),
        ):
            columns = judged[f"{prefix}scores"], judged[f"{prefix}in_time"]
            given, seen = (column.to_numpy()[:, :depth].sum(axis=1) for column in columns)
            labels = {"metric": metric, "variant": variant, "subset": subset}
            yield labels | estimate_ratio(given, seen, seed)


def _leads(ours: Ranks, theirs: Ranks, rival: str) -> Iterator[tuple[Row, np.ndarray]]:
    for variant, ranked in ours.by_variant().items():
        other = theirs.by_variant()[variant]
        gains = reciprocal(ranked["rank"]) - reciprocal(other["rank"])
        yield {"metric": "mrr", "variant": lead_over(rival, variant)}, gains


def _past(history: History, cut: datetime) -> History:
    past = history.before(cut)
    if past.answers.is_empty():
        raise TooLittleHistory(
            f"Nobody had answered before {cut:%Y-%m-%d}, where replay starts. "
            "Use a source with a longer history."
        )
    return past


def _test_rows(history: History, cut: datetime) -> np.ndarray:
    return np.flatnonzero((history.questions.table["created"] >= cut).fill_null(False))


def _replayed_rows(history: History, cut: datetime, settings: Settings) -> np.ndarray:
    rows = _test_rows(history, cut)
    if size := _sample_size(len(rows), settings):
        return np.sort(np.random.default_rng(settings.seed).choice(rows, size, replace=False))
    return rows


def _sample_size(questions: int, settings: Settings) -> int | None:
    limit = settings.replay.max_questions
    return min(limit, SAMPLE) if questions > limit else None


def _among_top_ten(people: np.ndarray) -> np.ndarray:
    """For each mention of a person, whether they are among the ten mentioned most."""
    people = people[people >= 0]
    return np.isin(people, np.argsort(-np.bincount(people), kind="stable")[:10])


def _table(rows: list[Row], history: History, cut: datetime, settings: Settings) -> pl.DataFrame:
    asked = len(_test_rows(history, cut))
    size = _sample_size(asked, settings)
    sample = f"a seeded sample of {size:,} of {asked:,} questions" if size else None
    for row in rows:
        if row["value"] is None and row["metric"].startswith("calibration"):
            row["note"] = "too few of the people named answered in time"
        elif row["value"] is None:
            row["note"] = "no such question was answered by someone who had answered before"
        elif not (row.get("variant") or "").startswith(FROZEN):
            row["note"] = sample
    return results([{"protocol": "replay", **row} for row in rows])
