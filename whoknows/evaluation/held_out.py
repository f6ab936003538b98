"""The held-out-mrr protocol of Liu, Croft and Koll: Tables 2 and 3, with intervals."""

from collections import ChainMap
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.evaluation.held_out_peers import chance, with_peers
from whoknows.evaluation.held_out_sets import data_set, hold_out
from whoknows.history import History
from whoknows.measures.intervals import estimate, lead_over, results
from whoknows.models.baselines.competition import Hits, PageRank, competition_graph
from whoknows.models.model import Model
from whoknows.models.retrieval.bm25 import Bm25
from whoknows.models.retrieval.holdout import Holdout
from whoknows.models.retrieval.language import (
    HOLDOUT_QUESTIONS,
    ClusterModel,
    QueryLikelihood,
    RelevanceModel,
)
from whoknows.settings import Settings
from whoknows.settings.retrieval import Profile
from whoknows.work import in_threads

CLUSTERED = "clustered"  # the variant in which an answerer's peers are relevant too
MOST_WORK = 2_000_000_000  # test questions × answers
SMALLEST_SAMPLE = 1000


class Run(NamedTuple):
    model: str
    profile: str | None = None


PROFILES = get_args(Profile)
REFINEMENTS: dict[str, type[QueryLikelihood]] = {"rm": RelevanceModel, "cbdm": ClusterModel}
CENTRALITIES = {"pagerank": PageRank, "hits": Hits}
RANDOM = Run("random")
RUNS = [
    *(Run(model, profile) for model in ("ql", *REFINEMENTS, "bm25") for profile in PROFILES),
    *map(Run, CENTRALITIES),
    RANDOM,
]
LEADS = [
    *(
        (Run(model, profile), Run(rival, profile))
        for model, rival in [("ql", "rm"), ("ql", "cbdm"), ("cbdm", "rm"), ("ql", "bm25")]
        for profile in PROFILES
    ),
    *((Run("ql", "all-q"), Run("ql", profile)) for profile in PROFILES if profile != "all-q"),
    (Run("ql", "single-q"), Run("ql", "single-qa")),
    *((Run("ql", "all-q"), Run(rival)) for rival in CENTRALITIES),
]


def held_out_mrr(history: History, min_answers: int, settings: Settings) -> pl.DataFrame:
    """RESULTS rows for one data set: protocol `held-out-mrr`, metric `mrr`, and `min_answers`.

    - `variant` null: `ql`, `rm`, `cbdm` and `bm25` with each `profile`; `pagerank`, `hits` and
      `random` (the expected figure of a random order) with a null profile.
    - `variant` "clustered": the same runs, with the answerers' peers relevant too.
    - `variant` `lead_over(model)`: paired leads with each profile, of `ql` over `rm`, `cbdm`
      and `bm25`, and of `cbdm` over `rm`; with all-q, of `ql` over `pagerank` and `hits`.
    - `variant` `lead_over(profile)`, for `ql`: of all-q over each other profile, and of single-q
      over single-qa. Without answer text, the lead of a q profile over its qa twin is null.

    A set that cannot be filled has the same rows, with null values and the reason in `note`.
    """
    generator = np.random.default_rng(settings.seed)
    try:
        whole = hold_out(data_set(history, min_answers), generator)
    except TooLittleHistory as reason:
        rows = _rows(dict.fromkeys(RUNS, np.empty((2, 0))), str(reason), settings.seed)
    else:
        test = whole.sample(_most_questions(whole.past), generator)
        sample = f"a seeded sample of {len(test.questions):,} of {len(whole.questions):,} questions"
        ranks = _reciprocal_ranks(test, _validation(test.past, generator), settings)
        rows = _rows(ranks, None if test is whole else sample, settings.seed)
    labels = {"protocol": "held-out-mrr", "metric": "mrr", "min_answers": min_answers}
    return results([labels | row for row in rows])


def _most_questions(training: History) -> int:
    return max(SMALLEST_SAMPLE, MOST_WORK // (1 + training.answers.height))


def _validation(training: History, generator: np.random.Generator) -> Holdout:
    """Questions held out from the training part in the same way, to choose settings on."""
    each = 1 + HOLDOUT_QUESTIONS // len(training.people)
    return hold_out(training, generator, each).sample(HOLDOUT_QUESTIONS, generator)


def _reciprocal_ranks(
    test: Holdout, validation: Holdout, settings: Settings
) -> dict[Run, np.ndarray]:
    """Per run, two rows of reciprocal ranks: of the real answerers, and with their peers."""
    peers = with_peers(test)
    same_as = {run: run for run in RUNS if run != RANDOM}
    if not test.past.answer_words.nnz:
        same_as |= {run: Run(run.model, run.profile.rstrip("a")) for run in RUNS if run.profile}

    def rank(profile: str | None) -> dict[Run, np.ndarray]:
        return {
            run: test.reciprocal_ranks(model.score, peers)
            for run, model in _fitted(profile, test.past, validation, settings)
        }

    profiles = list(dict.fromkeys(run.profile for run in same_as.values()))
    ranks = ChainMap(*in_threads(rank, profiles, "Ranking experts"))
    random = np.array([chance(test.answerers), chance(peers)])
    return {run: ranks[twin] for run, twin in same_as.items()} | {RANDOM: random}


def _fitted(
    profile: str | None, training: History, validation: Holdout, settings: Settings
) -> Iterator[tuple[Run, Model]]:
    """The models that read this profile, one at a time."""
    if profile is None:
        # The split ignores time, so the training answers' final scores are fair to use.
        graph = competition_graph(training)
        for name, centrality in CENTRALITIES.items():
            yield Run(name), centrality(training.people, centrality.of(graph))
        return
    retrieval = settings.retrieval.model_copy(update={"profile": profile})
    settings = settings.model_copy(update={"retrieval": retrieval})
    plain = QueryLikelihood.tune(validation, settings)
    yield Run("ql", profile), QueryLikelihood.fit(training, plain)
    for name, model in REFINEMENTS.items():
        tuned = model.tune(validation, settings, plain.retrieval.smoothing)
        yield Run(name, profile), model.fit(training, tuned)
    yield Run("bm25", profile), Bm25.fit(training, settings)


def _rows(ranks: dict[Run, np.ndarray], note: str | None, seed: int) -> list[dict[str, Any]]:
    def row(run: Run, variant: str | None, cases: np.ndarray) -> dict[str, Any]:
        return run._asdict() | {"variant": variant, "note": note} | estimate(cases, seed)

    def lead(run: Run, rival: Run) -> dict[str, Any]:
        variant = lead_over(str(rival.profile) if rival.model == run.model else rival.model)
        if ranks[run] is ranks[rival] and ranks[run].size:
            return row(run, variant, np.empty(0)) | {"note": "the source has no answer text"}
        return row(run, variant, ranks[run][0] - ranks[rival][0])

    return [
        *(row(run, None, ranks[run][0]) for run in RUNS),
        *(row(run, CLUSTERED, ranks[run][1]) for run in RUNS),
        *(lead(run, rival) for run, rival in LEADS),
    ]
