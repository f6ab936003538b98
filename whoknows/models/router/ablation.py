"""What each group of features adds to the router."""

import numpy as np

from whoknows.history import History
from whoknows.measures.ranks import best_ranks
from whoknows.models.candidates import block_size
from whoknows.models.outcomes import Cases
from whoknows.models.router.examples import answer_times, examples_of
from whoknows.models.router.features.table import Features, Groups
from whoknows.models.router.observed import Observed
from whoknows.models.router.queries import Queries
from whoknows.models.router.shortlist import Shortlist
from whoknows.models.router.space import Space
from whoknows.models.router.training import train
from whoknows.settings import Settings
from whoknows.work import blocks, in_threads, progress

_ONLY_WHILE_WAITING = "waiting", "comments"  # these say nothing of a new question
GROUPS = tuple(name for name in Groups._fields if name not in _ONLY_WHILE_WAITING)


def gains_by_group(past: History, cases: Cases, settings: Settings) -> dict[str, np.ndarray]:
    """For each group and case: the router's reciprocal rank, less that of one without the group.

    All are fitted to `past`. They share one shortlist and differ only in their order within it,
    so features are read once.
    """
    examples, _ = examples_of(past, settings)
    networks = [
        train(examples, settings.seed, without=group)[1]
        for group in progress((None, *GROUPS), "Training without each group of features")
    ]
    observed = Observed.of(cases.history, Space.fit(past, past.answers.height, settings.seed))

    def rank(block: slice) -> tuple[np.ndarray, np.ndarray]:
        queries = Queries.of(cases.questions[block], observed)
        shortlist = Shortlist.of(queries, observed, settings.router.shortlist)
        features = Features.of(shortlist, queries, observed)
        return shortlist.people, np.array(
            [network.forward(features).scores for network in networks]
        )

    parts = in_threads(rank, blocks(len(cases.rows), block_size(len(observed.people))))
    if not parts:
        return {group.replace("_", " "): np.empty(0) for group in GROUPS}
    people, scores = np.vstack([part[0] for part in parts]), np.hstack([part[1] for part in parts])
    right = np.isfinite(answer_times(cases.history, cases.rows, people))
    whole, *without = (right.any(axis=1) / best_ranks(theirs, right) for theirs in scores)
    return {g.replace("_", " "): whole - ranks for g, ranks in zip(GROUPS, without, strict=True)}
