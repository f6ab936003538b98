"""The people worth ranking for a question: those who lately answered ones like it, or any."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.history import Questions
from whoknows.matrices import row_numbers
from whoknows.models.router.events import Events
from whoknows.models.router.evidence import Evidence
from whoknows.models.router.facet import shares_of_known
from whoknows.models.router.features import one_hot, strongest
from whoknows.models.router.timeline import Moments

# How many of the latest answers are read per feature, and what they weigh together.
# So the cost of a question does not grow with the history.
SOURCES = {"site": (300, 1.0), "tags": (150, 1.5), "words": (40, 0.7), "asker": (10, 0.1)}


@dataclass(frozen=True)
class Shortlist:
    moments: Moments
    features: dict[str, sparse.csr_array]
    people: np.ndarray  # questions × places, in order of row, padded with -1; never the asker
    shares: np.ndarray  # their weighted shares of the answers that were read

    @classmethod
    def of(cls, evidence: Evidence, questions: Questions, size: int) -> "Shortlist":
        moments = evidence.timeline.moments(questions)
        features = evidence.features_of(questions, moments)
        found = features | {"site": one_hot(np.zeros(len(questions), int), 1)}
        answers = {name: facet.everyone for name, facet in evidence.facets.items()}
        answers["site"] = evidence.site
        parts = [
            _latest(answers[name], found[name], moments, *source)
            for name, source in SOURCES.items()
        ]
        rows, ticks, weights = map(np.concatenate, zip(*parts, strict=True))
        answerers = evidence.timeline.answerers[ticks]
        others = answerers != evidence.askers_of(questions)[rows]
        cells = weights[others], (rows[others], answerers[others])
        best = strongest(sparse.csr_array(cells, (len(questions), len(evidence.people))), size)
        taken = np.arange(size) < np.diff(best.indptr)[:, None]
        people, shares = np.full(taken.shape, -1, np.int32), np.zeros(taken.shape, np.float32)
        people[taken], shares[taken] = best.indices, best.data
        return cls(moments, features, people, shares)


def _latest(
    events: Events, features: sparse.csr_array, moments: Moments, count: int, weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The latest answers with each question's features: question, tick and weight."""
    rows = row_numbers(features)
    entries, ticks = events.latest(features.indices, moments.ticks[rows], count)
    sizes = np.bincount(entries, minlength=len(rows))
    places_back = sizes.cumsum()[entries] - np.arange(len(entries))
    ages = moments.clocks[rows][entries] - moments.days[ticks]
    weights = 1 / ((places_back + count / 10) * (1 + ages / 60))
    importance = shares_of_known(features, sizes > 0)
    scales = weight * importance / (np.bincount(entries, weights, len(rows)) + 1 / count)
    return rows[entries], ticks, weights * scales[entries]
