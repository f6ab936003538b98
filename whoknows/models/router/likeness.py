"""How like a question is to those that a person answered, in a space learnt from who answers what.

Words that the same people answer lie close together there, so it needs no word in common.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.models.router.events import Events
from whoknows.models.router.timeline import Moments, Timeline
from whoknows.solver.least_squares import Matrix

DIMENSIONS = 48  # a multiple of 4
SHAPERS = 2000  # only so many people shape the space, the busiest
_UNIT = 127  # vectors are kept as int8, whose sums are exact


@dataclass(frozen=True)
class Space:
    projection: np.ndarray  # words or skills × dimensions
    centre: np.ndarray

    @classmethod
    def fit(
        cls, questions: sparse.csr_array, answers: sparse.csr_array, people: np.ndarray, seed: int
    ) -> "Space":
        """The leading singular vectors of people's profiles. Each input has a row per answer."""
        # Busy people and common words weigh more, but far less than in proportion.
        counts = np.bincount(people, minlength=1)
        cells = (counts[people] + 3) ** -0.4, (people, np.arange(len(people)))
        wrote = sparse.csr_array(cells, (len(counts), len(people)), np.float32)
        wrote = wrote[np.argsort(-counts, kind="stable")[:SHAPERS]]
        profiles = wrote @ questions + wrote @ answers
        centre = questions.sum(axis=0) / max(1, len(people))
        usual = centre + answers.sum(axis=0) / max(1, len(people))
        rarity = (usual + usual.mean() + 1e-9) ** -0.4
        axes = _leading_axes((profiles * rarity).tocsr().astype(np.float32), seed)
        projection = (axes * rarity[:, None]).astype(np.float32)
        return cls(projection, centre @ projection)

    @classmethod
    def of_skills(cls, skills: np.ndarray, seed: int) -> "Space":
        """The principal axes of questions' skills."""
        centre = skills.sum(axis=0) / max(1, len(skills))
        projection = _leading_axes(skills - centre, seed)
        return cls(projection, centre @ projection)

    def vectors(self, texts: Matrix) -> np.ndarray:
        """Texts × dimensions, each of length 1 in int8's range, or 0 for an empty text."""
        texts = sparse.csr_array(texts)  # BLAS would round differently in each size of batch
        vectors = texts @ self.projection - self.centre
        vectors[np.diff(texts.indptr) == 0] = 0
        lengths = np.sqrt((vectors**2).sum(axis=1, keepdims=True))
        return np.rint(vectors * (_UNIT / (lengths + 1e-9))).astype(np.int8)


@dataclass(frozen=True)
class Centroids:
    """Each key's mean vector as it stood after each event, shrunk towards 0 while it has few."""

    events: Events
    means: np.ndarray  # events × dimensions of int8, viewed as int32: Parquet has nothing smaller

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        keys: np.ndarray,
        ticks: np.ndarray,
        vectors: np.ndarray,
        doubt: int,
    ) -> "Centroids":
        events, order = Events.of(timeline, keys, ticks)
        ordinals = events.ordinals()
        starts = np.arange(1, len(order) + 1) - ordinals
        shares = (1 / (ordinals + doubt)).astype(np.float32)
        means = np.zeros((len(order) + 1, vectors.shape[1]), np.int8)
        for dimension, column in enumerate(np.ascontiguousarray(vectors[order].T)):
            sums = np.append(0, column.cumsum())
            means[1:, dimension] = np.rint((sums[1:] - sums[starts]).astype(np.float32) * shares)
        return cls(events, means.view(np.int32))

    def read(self, keys: np.ndarray, moments: Moments) -> np.ndarray:
        """Moments × keys × dimensions."""
        places, ticks = self.events.last(keys, moments.ticks[:, None])
        means = self.means.take(np.where(ticks < 0, 0, places), axis=0)
        return means.view(np.int8).astype(np.float32)


def dots(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Dot products along the last axis. Of int8 values, they are exact in float32."""
    return np.einsum("...d,...d->...", ours, theirs, dtype=np.float32) / _UNIT**2


def _leading_axes(matrix: Matrix, seed: int) -> np.ndarray:
    """Columns × DIMENSIONS, by randomised SVD."""
    sketch = np.random.default_rng(seed).standard_normal((matrix.shape[1], DIMENSIONS + 16), "f4")
    for _ in range(3):
        sketch = matrix.T @ np.linalg.qr(matrix @ sketch)[0]
    axes, strengths, _ = np.linalg.svd(sketch, full_matrices=False)
    kept = axes[:, strengths > 1e-4 * strengths[0]][:, :DIMENSIONS]
    return np.pad(kept, ((0, 0), (0, DIMENSIONS - kept.shape[1])))
