"""The skills that a question calls for: the paper's X."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.settings import Settings
from whoknows.text.tfidf import Vocabulary, tfidf
from whoknows.text.topics import Topics
from whoknows.text.words import TAG_MARK
from whoknows.work import blocks, in_threads

MOST_QUESTIONS = 200_000  # the main directions of tf-idf are found from a sample of this many
POWER_STEPS = 3
LANDMARKS, NEAREST = 20_000, 10


@dataclass(frozen=True)
class Projection:
    """A linear map from a question's tf-idf to a few numbers, which are scaled to length 1."""

    idf: np.ndarray
    matrix: np.ndarray | sparse.csr_array  # words × skills

    @classmethod
    def onto_tags(
        cls, words: sparse.csr_array, idf: np.ndarray, is_tag: np.ndarray, count: int
    ) -> "Projection":
        """One skill for each of the commonest tags."""
        tags = np.flatnonzero(is_tag)
        uses = np.bincount(words.indices, minlength=len(idf))[tags]
        kept = tags[np.argsort(-uses, kind="stable")[:count]]
        return cls(idf, sparse.eye_array(len(idf), dtype=np.float32, format="csr")[:, kept])

    @classmethod
    def onto_main_directions(
        cls, words: sparse.csr_array, idf: np.ndarray, count: int, seed: int
    ) -> "Projection":
        """Latent semantic analysis, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
        generator = np.random.default_rng(seed)
        features = tfidf(words[generator.permutation(words.shape[0])[:MOST_QUESTIONS]], idf)
        basis = generator.standard_normal((len(idf), min(count, *features.shape)), np.float32)
        for _ in range(POWER_STEPS):
            basis = np.linalg.qr(features.T @ (features @ basis))[0]
        return cls(idf, np.ascontiguousarray(basis, np.float32))

    def of(self, words: sparse.csr_array) -> np.ndarray:
        product = tfidf(words, self.idf) @ self.matrix
        return _unit(product.toarray() if sparse.issparse(product) else product)


@dataclass(frozen=True)
class Neighbourhood:
    """Blends an embedding with those of the nearest questions, which evens out its wording."""

    centre: np.ndarray
    landmarks: np.ndarray  # the embeddings of a sample of questions, centred and of length 1

    @classmethod
    def fit(cls, embeddings: np.ndarray, seed: int) -> "Neighbourhood":
        sample = embeddings[np.random.default_rng(seed).permutation(len(embeddings))[:LANDMARKS]]
        centre = sample.mean(axis=0)
        return cls(centre, _unit(sample - centre))

    def of(self, embeddings: np.ndarray) -> np.ndarray:
        blended, count = _unit(embeddings - self.centre), min(NEAREST, len(self.landmarks))

        def blend(rows: slice) -> None:
            nearest = np.argpartition(blended[rows] @ self.landmarks.T, -count)[:, -count:]
            blended[rows] = _unit(blended[rows] + self.landmarks[np.sort(nearest)].mean(axis=1))

        in_threads(blend, blocks(len(blended), 256), "Blending embeddings")
        return blended


@dataclass(frozen=True)
class Skills:
    topics: Topics
    roots: int  # topics that are given as the square roots of their shares: all or none
    projections: tuple[Projection, ...]
    embedding_model: str | None  # set when `of` needs the questions' embeddings
    neighbourhood: Neighbourhood | None

    @classmethod
    def fit(
        cls,
        words: sparse.csr_array,
        vocabulary: Vocabulary,
        topics: Topics,
        embeddings: np.ndarray | None,
        settings: Settings,
    ) -> "Skills":
        parts, count, idf = settings.skills.parts, settings.skills.columns, vocabulary.idf
        projections = []
        if "tags" in parts:
            is_tag = vocabulary.terms.str.starts_with(TAG_MARK).to_numpy()
            projections.append(Projection.onto_tags(words, idf, is_tag, count))
        if "tfidf" in parts:
            projections.append(Projection.onto_main_directions(words, idf, count, settings.seed))
        return cls(
            topics,
            topics.weights.shape[1] if settings.skills.roots else 0,
            tuple(projections),
            settings.skills.embedding_model_needed,
            None if embeddings is None else Neighbourhood.fit(embeddings, settings.seed),
        )

    def of(self, words: sparse.csr_array, embeddings: np.ndarray | None) -> np.ndarray:
        """Questions × skills. The topics come first."""
        shares = self.topics.mixtures(words)
        shares[:, : self.roots] **= 0.5
        parts = [shares, *(part.of(words) for part in self.projections)]
        if self.neighbourhood:
            assert embeddings is not None, "these skills need the questions' embeddings"
            parts.append(self.neighbourhood.of(embeddings))
        return np.hstack(parts, dtype=np.float32) if len(parts) > 1 else shares


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
