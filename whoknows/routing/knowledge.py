"""The fitted parts of the router's signals: IGLMS, and the space in which questions are alike."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.history import History, rows_of
from whoknows.routing.likeness import Centroids, Space
from whoknows.routing.posts import Posts
from whoknows.settings import Settings
from whoknows.text.tfidf import tfidf
from whoknows.work import blocks, in_threads

# Both are fitted to the latest answers only, so their cost does not grow with the history.
IGLMS_ANSWERS, SPACE_ANSWERS = 20_000, 100_000


@dataclass(frozen=True)
class Expertise:
    """IGLMS, laid out to be read for a few people at a time."""

    people: pl.Series  # those with an answer in the fit
    weights: np.ndarray  # people × skills, and a last row of zeros for everyone else
    usual: np.ndarray  # each row's score for the average question

    @classmethod
    def fit(cls, history: History, settings: Settings) -> "Expertise":
        from whoknows.models.expertise import Iglms, quick

        skills = history.questions.skills
        known = np.unique(history.answers["person"].to_numpy())
        weights = np.zeros((len(known) + 1, skills.shape[1]), np.float32)
        usual = np.zeros(len(weights), np.float32)
        if len(known):
            weights[:-1] = Iglms.fit(history, quick(settings)).expertise[:, known].T
            usual = np.einsum("pk,k->p", weights, skills[history.answers["question"]].mean(axis=0))
        return cls(history.people.gather(known), weights, usual)


@dataclass(frozen=True)
class Knowledge:
    expertise: Expertise
    space: Space
    # These follow `observe`:
    rows: np.ndarray  # each person's row in `expertise`, or -1
    answered: Centroids  # by person
    asked: Centroids  # by asker

    @classmethod
    def fit(cls, posts: Posts, answers: int, settings: Settings) -> "Knowledge":
        """Fit to the history's first so many answers, and observe all of it."""
        history = posts.history
        space = _space(history, slice(max(0, answers - SPACE_ANSWERS), answers), settings.seed)
        rows = np.arange(history.answers.height)
        kept = history.with_answers((rows >= answers - IGLMS_ANSWERS) & (rows < answers))
        return cls.of(Expertise.fit(kept, settings), space, posts)

    @classmethod
    def of(cls, expertise: Expertise, space: Space, posts: Posts) -> "Knowledge":
        history, timeline = posts.history, posts.timeline
        words = history.questions.words

        def place(block: slice) -> np.ndarray:
            return space.vectors(tfidf(words[block], history.idf))

        vectors = np.concatenate(in_threads(place, blocks(words.shape[0], 20_000)))
        known = posts.asker >= 0
        return cls(
            expertise,
            space,
            rows_of(history.people, expertise.people),
            Centroids.of(timeline, posts.person, posts.answered, vectors[posts.question], doubt=3),
            Centroids.of(timeline, posts.asker[known], posts.asked[known], vectors[known], doubt=1),
        )

    def observe(self, posts: Posts) -> "Knowledge":
        return self.of(self.expertise, self.space, posts)

    def iglms(self, skills: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each question's row of people: their score, and their usual score."""
        rows, expertise = self.rows[people], self.expertise
        # Unlike BLAS, einsum adds in the same order whatever the size of the batch.
        return np.einsum("qpk,qk->qp", expertise.weights[rows], skills), expertise.usual[rows]


def _space(history: History, rows: slice, seed: int) -> Space:
    """The space of the answers at `rows`."""
    answers = history.answers[rows]
    asked = tfidf(history.questions.words[answers["question"].to_numpy()], history.idf)
    written = tfidf(history.answer_words[rows], history.idf)
    return Space.fit(asked, written, answers["person"].to_numpy(), seed)
