"""The replay protocol: rank the latest questions, each from what was known before it was asked."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History
from whoknows.measures.intervals import estimate, lead_over, results
from whoknows.models.model import Model
from whoknows.models.registry import model_class
from whoknows.models.router.outcomes import FEW_ANSWERS, outcomes, reciprocal, scored_rows
from whoknows.settings import Settings

SAMPLE = 10_000  # enough for MRR to about ±0.007, however large the community
FROZEN_QUESTIONS = 400
FROZEN = "frozen"  # the variant of rows measured with the history frozen at the cut
FEW = f"under {FEW_ANSWERS} answers"  # the subset of people with few answers


@dataclass(frozen=True)
class Ranks:
    """A model's outcome for each scored question, as `routing.outcomes.outcomes` lays them out."""

    replayed: pl.DataFrame
    frozen: pl.DataFrame  # the first questions after the cut, ranked from what was known at the cut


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
    model = model_class(name).fit(_past(history, cut), settings).observe(history)
    return replay_fitted(model, history, cut, settings, f"Replaying {name}")


def replay_fitted(
    model: Model, history: History, cut: datetime, settings: Settings, label: str | None = None
) -> Ranks:
    """Replay a model that was fitted before the cut and has observed the whole history."""
    rows = _replayed_rows(history, cut, settings)
    first = _test_rows(history, cut)[:FROZEN_QUESTIONS]
    questions = history.questions
    return Ranks(
        outcomes(model, history, rows, questions[rows].known_at(pl.col("created")), label),
        outcomes(model, history, first, questions[first].known_at(cut)),
    )


def summarise(
    history: History, cut: datetime, ranks: dict[str, Ranks], settings: Settings
) -> pl.DataFrame:
    """Each model's figures, and the router's paired lead over each of the others."""
    rows, asked = [], _replayed_rows(history, cut, settings)

    def add(model: str, metric: str, cases: np.ndarray, **labels: str) -> None:
        rows.append({"model": model, "metric": metric, **labels, **estimate(cases, settings.seed)})

    for name, ranked in ranks.items():
        replayed = ranked.replayed
        add(name, "mrr", reciprocal(replayed["rank"]))
        for depth in (1, 5, 10):
            add(name, f"hit@{depth}", replayed["rank"].to_numpy() <= depth)
        add(name, "accepted-mrr", reciprocal(replayed["accepted_rank"]))
        add(name, "scored-share", np.isin(asked, replayed["question"]))
        add(name, "mrr", reciprocal(replayed["few_rank"]), subset=FEW)
        add(name, "mrr", reciprocal(ranked.frozen["rank"]), variant=FROZEN)
        add(name, "top-ten-share", _among_top_ten(replayed["people"].arr.first().to_numpy()))
        answers = history.answers.filter(pl.col("question").is_in(replayed["question"].implode()))
        add(name, "top-ten-share", _among_top_ten(answers["person"].to_numpy()), variant="real")
        if name != "router" and "router" in ranks:
            router = ranks["router"]
            add("router", "mrr", _lead(router.replayed, replayed), variant=lead_over(name))
            frozen = f"{FROZEN}, {lead_over(name)}"
            add("router", "mrr", _lead(router.frozen, ranked.frozen), variant=frozen)
    return _table(rows, history, cut, settings)


def signal_worth(history: History, cut: datetime, settings: Settings) -> pl.DataFrame:
    """The MRR that each group of signals adds: the router's lead over one fitted without it."""
    from whoknows.models.router.ablation import gains_by_group

    asked = _replayed_rows(history, cut, settings)
    scored = scored_rows(history, asked, history.questions[asked].known_at(pl.col("created")))
    rows = [
        {"model": "router", "metric": "mrr", "variant": lead_over(f"router without {group}")}
        | estimate(gains, settings.seed)
        for group, gains in gains_by_group(_past(history, cut), history, scored, settings).items()
    ]
    return _table(rows, history, cut, settings)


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


def _lead(ours: pl.DataFrame, theirs: pl.DataFrame) -> np.ndarray:
    return reciprocal(ours["rank"]) - reciprocal(theirs["rank"])


def _among_top_ten(people: np.ndarray) -> np.ndarray:
    """For each mention of a person, whether they are among the ten mentioned most."""
    people = people[people >= 0]
    return np.isin(people, np.argsort(-np.bincount(people), kind="stable")[:10])


def _table(rows: list[dict], history: History, cut: datetime, settings: Settings) -> pl.DataFrame:
    asked = len(_test_rows(history, cut))
    size = _sample_size(asked, settings)
    sample = f"a seeded sample of {size:,} of {asked:,} questions" if size else None
    for row in rows:
        if not row["cases"]:
            row["note"] = "no such question was answered by someone who had answered before"
        elif not row.get("variant", "").startswith(FROZEN):
            row["note"] = sample
    return results([{"protocol": "replay", **row} for row in rows])
