"""A space in which questions are alike if the same people answer them, whatever their words."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.compiled import kernel
from whoknows.history import History
from whoknows.models.router.words import QUESTION_WORDS, Terms, telling_words
from whoknows.text.tfidf import tfidf
from whoknows.work import blocks, in_threads

DIMENSIONS = 48
UNIT = 127  # the length of a vector: they are kept as int8
# The space is fitted to the latest answers and the busiest people, so its cost does not grow.
FITTED_ANSWERS, FITTED_PEOPLE = 100_000, 2000
DAMPING = 0.4  # busy people and common words weigh more, but far less than in proportion
TEXTS_AT_ONCE = 5000


@dataclass(frozen=True)
class Space:
    projection: np.ndarray  # vocabulary × dimensions
    centre: np.ndarray

    @classmethod
    def fit(cls, history: History, answers: int, seed: int) -> "Space":
        """The leading singular vectors of people's words, over the first so many answers."""
        rows = slice(max(0, answers - FITTED_ANSWERS), answers)
        question, people = (
            history.answers[name][rows].to_numpy() for name in ("question", "person")
        )
        asked = tfidf(history.questions.words[question], history.idf)
        threads = asked + tfidf(history.answer_words[rows], history.idf)
        counts = np.bincount(people, minlength=1)
        cells = (counts[people] + 3) ** -DAMPING, (people, np.arange(len(people)))
        wrote = sparse.csr_array(cells, (len(counts), len(people)), np.float32)
        profiles = wrote[np.argsort(-counts, kind="stable")[:FITTED_PEOPLE]] @ threads
        usual = threads.sum(axis=0) / max(1, len(people))
        rarity = (usual + usual.mean() + 1e-9) ** -DAMPING
        axes = _leading_axes((profiles * rarity).tocsr().astype(np.float32), seed)
        projection = (axes * rarity[:, None]).astype(np.float32)
        return cls(projection, asked.sum(axis=0) / max(1, len(people)) @ projection)

    def vectors(self, words: Terms) -> np.ndarray:
        """Texts × dimensions, each of length `UNIT`, or 0 for an empty text."""
        return _project(*words, self.projection, self.centre.astype(np.float64), UNIT)

    def vectors_of(self, counts: sparse.csr_array, idf: np.ndarray) -> np.ndarray:
        def place(rows: slice) -> np.ndarray:
            return self.vectors(telling_words(counts[rows], idf, QUESTION_WORDS))

        return np.concatenate(
            in_threads(place, blocks(counts.shape[0], TEXTS_AT_ONCE) or [slice(0)])
        )


@kernel
def _project(
    starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    projection: np.ndarray,
    centre: np.ndarray,
    unit: int,
) -> np.ndarray:
    vectors = np.zeros((len(starts) - 1, len(centre)), np.int8)
    for text in np.flatnonzero(starts[1:] > starts[:-1]):
        vector, squares = -centre, 1e-18
        for place in range(starts[text], starts[text + 1]):
            weight, row = weights[place], projection[words[place]]
            for dimension in range(len(vector)):
                vector[dimension] += weight * row[dimension]
        for value in vector:
            squares += value * value
        vectors[text] = np.rint(vector * (unit / math.sqrt(squares)))
    return vectors


@kernel
def cosines(
    ours: np.ndarray,
    starts: np.ndarray,
    posts: np.ndarray,
    question: np.ndarray,
    vectors: np.ndarray,
) -> np.ndarray:
    """Of each of our vectors with the questions of its run of posts, which begins at its start."""
    found, rows = np.empty(len(posts)), question[posts]
    for query in range(len(ours)):
        wide = ours[query].astype(np.int32)
        for at in range(starts[query], starts[query + 1]):
            theirs, product = vectors[rows[at]], np.int32(0)
            for dimension in range(len(theirs)):  # a constant count is unrolled, not vectorised
                product = np.int32(product + np.int32(wide[dimension] * theirs[dimension]))
            found[at] = product / UNIT**2
    return found


def _leading_axes(matrix: sparse.csr_array, seed: int) -> np.ndarray:
    """Columns × `DIMENSIONS`; the last ones are zero if the matrix has fewer."""
    from sklearn.utils.extmath import randomized_svd

    axes = np.zeros((matrix.shape[1], DIMENSIONS), np.float32)
    if matrix.nnz:
        count = min(DIMENSIONS, *matrix.shape)
        _, strengths, found = randomized_svd(matrix, count, n_iter=2, random_state=seed)
        axes[:, :count] = found.T * (strengths > 1e-4 * strengths[0])
    return axes
