"""The fitted parts of the router's signals: IGLMS, and the space in which questions are alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.history import History, rows_of
from whoknows.models.router.likeness import Centroids, Space
from whoknows.models.router.posts import Posts
from whoknows.settings import Settings
from whoknows.solver.least_squares import Matrix
from whoknows.text.tfidf import tfidf
from whoknows.work import blocks, in_threads

# Both are fitted to the latest answers only, so their cost does not grow with the history.
IGLMS_ANSWERS, SPACE_ANSWERS = 20_000, 100_000


@dataclass(frozen=True)
class Expertise:
    """IGLMS, laid out to be read for a few people at a time."""

    people: pl.Series  # those with an answer in the fit
    weights: np.ndarray  # people × skills, and a last row of zeros for everyone else
    offsets: np.ndarray
    usual: np.ndarray  # each row's score for the average question

    @classmethod
    def fit(cls, history: History, settings: Settings) -> "Expertise":
        from whoknows.models.iglms.expertise import Iglms

        skills = history.questions.skills
        known = np.unique(history.answers["person"].to_numpy())
        weights = np.zeros((len(known) + 1, skills.shape[1]), np.float32)
        offsets, usual = np.zeros((2, len(weights)), np.float32)
        if len(known):
            model = Iglms.fit(history, settings)
            weights[:-1], offsets[:-1] = model.expertise[:, known].T, model.offsets[known]
            usual = weights @ skills[history.answers["question"]].mean(axis=0) + offsets
        return cls(history.people.gather(known), weights, offsets, usual)


@dataclass(frozen=True)
class Meanings:
    """Likeness in skills. It adds to that in words only when the skills hold embeddings."""

    space: Space
    answered: Centroids  # by person; it follows `observe`

    @classmethod
    def of(cls, space: Space, posts: Posts) -> "Meanings":
        skills = posts.history.questions.skills
        return cls(space, _answered(posts, _placed(space, len(skills), lambda rows: skills[rows])))


@dataclass(frozen=True)
class Knowledge:
    expertise: Expertise
    space: Space
    # These follow `observe`:
    rows: np.ndarray  # each person's row in `expertise`, or -1
    answered: Centroids  # by person
    asked: Centroids  # by asker
    meanings: Meanings | None

    @classmethod
    def fit(cls, posts: Posts, answers: int, settings: Settings) -> "Knowledge":
        """Fit to the history's first so many answers, and observe all of it."""
        history = posts.history
        space = _space(history, slice(max(0, answers - SPACE_ANSWERS), answers), settings.seed)
        rows = np.arange(history.answers.height)
        kept = history.with_answers((rows >= answers - IGLMS_ANSWERS) & (rows < answers))
        meanings = None
        if settings.skills.embedding_model_needed:
            skills = history.questions.skills[kept.answers["question"]]
            meanings = Meanings.of(Space.of_skills(skills, settings.seed), posts)
        return cls.of(Expertise.fit(kept, settings), space, meanings, posts)

    @classmethod
    def of(
        cls, expertise: Expertise, space: Space, meanings: Meanings | None, posts: Posts
    ) -> "Knowledge":
        history, words, known = posts.history, posts.history.questions.words, posts.asker >= 0
        vectors = _placed(space, words.shape[0], lambda rows: tfidf(words[rows], history.idf))
        asked = posts.asker[known], posts.asked[known], vectors[known]
        return cls(
            expertise,
            space,
            rows_of(history.people, expertise.people),
            _answered(posts, vectors),
            Centroids.of(posts.timeline, *asked, doubt=1),
            meanings,
        )

    def observe(self, posts: Posts) -> "Knowledge":
        meanings = self.meanings and Meanings.of(self.meanings.space, posts)
        return self.of(self.expertise, self.space, meanings, posts)

    def iglms(self, skills: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each question's row of people: their score, and their usual score."""
        rows, expertise = self.rows[people], self.expertise
        # Unlike BLAS, einsum adds in the same order whatever the size of the batch.
        scores = np.einsum("qpk,qk->qp", expertise.weights[rows], skills)
        return scores + expertise.offsets[rows], expertise.usual[rows]


def _placed(space: Space, count: int, texts: Callable[[slice], Matrix]) -> np.ndarray:
    parts = in_threads(lambda rows: space.vectors(texts(rows)), blocks(count, 20_000))
    return np.concatenate(parts)


def _answered(posts: Posts, vectors: np.ndarray) -> Centroids:
    answers = posts.person, posts.answered, vectors[posts.question]
    return Centroids.of(posts.timeline, *answers, doubt=3)


def _space(history: History, rows: slice, seed: int) -> Space:
    """The space of the answers at `rows`."""
    answers = history.answers[rows]
    asked = tfidf(history.questions.words[answers["question"].to_numpy()], history.idf)
    written = tfidf(history.answer_words[rows], history.idf)
    return Space.fit(asked, written, answers["person"].to_numpy(), seed)
