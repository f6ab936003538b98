"""The skills that a question calls for: the paper's X."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.settings import Settings
from whoknows.skill_matrix import SkillMatrix
from whoknows.text.tfidf import Vocabulary, tfidf
from whoknows.text.topics import Topics
from whoknows.text.words import TAG_MARK
from whoknows.work import blocks, in_threads

QUESTIONS_AT_ONCE = 4096
SAMPLED_QUESTIONS = 20_000  # for main directions and for neighbours; more gained no AUC
NEIGHBOURS = 10

# Reduced tf-idf. These were chosen on the validation answers of eight communities.
POWER_STEPS = 4
RARITY = 1 / 3  # a word's weight falls with this power of its total tf-idf
TAG_WEIGHT = 1.5
GENERAL_DIRECTIONS = 3  # the strongest hold what all questions share, so get no extra weight


@dataclass(frozen=True)
class Projection:
    """A linear map from a question's log word counts to a few numbers, scaled to length 1."""

    matrix: np.ndarray | sparse.csr_array  # words × skills

    @classmethod
    def onto_tags(
        cls, words: sparse.csr_array, idf: np.ndarray, is_tag: np.ndarray, count: int
    ) -> "Projection":
        """One skill for each of the commonest tags."""
        tags = np.flatnonzero(is_tag)
        uses = np.bincount(words.indices, minlength=len(idf))[tags]
        kept = tags[np.argsort(-uses, kind="stable")[:count]]
        return cls(sparse.diags_array(idf, format="csr")[:, kept])

    @classmethod
    def onto_main_directions(
        cls, words: sparse.csr_array, idf: np.ndarray, is_tag: np.ndarray, count: int, seed: int
    ) -> "Projection":
        """Latent semantic analysis, in which each direction counts by its singular value."""
        from sklearn.utils.extmath import randomized_svd  # slow, and serving does without it

        features = tfidf(words[_sample(words.shape[0], seed)], idf)
        totals = features.sum(axis=0)
        emphasis = (totals + totals.mean()) ** -RARITY * np.where(is_tag, TAG_WEIGHT, 1)
        features.data *= emphasis[features.indices]
        _, values, directions = randomized_svd(
            features, count, n_iter=POWER_STEPS, flip_sign=False, random_state=seed
        )
        directions *= np.minimum(values, values[: GENERAL_DIRECTIONS + 1][-1])[:, None]
        directions *= idf * emphasis
        return cls(np.ascontiguousarray(directions.T))

    def of(self, words: sparse.csr_array) -> np.ndarray:
        logs = 1 + np.log(words.data, dtype=np.float32)
        product = sparse.csr_array((logs, words.indices, words.indptr), words.shape) @ self.matrix
        return _unit(product if isinstance(product, np.ndarray) else product.toarray())


@dataclass(frozen=True)
class Neighbourhood:
    """Blends an embedding with those of the nearest questions, which evens out its wording."""

    centre: np.ndarray
    landmarks: np.ndarray  # the embeddings of a sample of questions, centred and of length 1

    @classmethod
    def fit(cls, embeddings: np.ndarray, seed: int) -> "Neighbourhood":
        sample = embeddings[_sample(len(embeddings), seed)].astype(np.float32)
        centre = sample.mean(axis=0)
        return cls(centre, _unit(sample - centre))

    def of(self, embeddings: np.ndarray) -> np.ndarray:
        blended, count = _unit(embeddings - self.centre), min(NEIGHBOURS, len(self.landmarks))
        for rows in blocks(len(blended), 256):
            nearest = np.argpartition(blended[rows] @ self.landmarks.T, -count)[:, -count:]
            blended[rows] = _unit(blended[rows] + self.landmarks[np.sort(nearest)].mean(axis=1))
        return blended


@dataclass(frozen=True)
class Skills:
    topics: Topics
    roots: bool  # whether topics are given as the square roots of their shares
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
        is_tag, seed = vocabulary.terms.str.starts_with(TAG_MARK).to_numpy(), settings.seed
        projections = []
        if "tags" in parts:
            projections.append(Projection.onto_tags(words, idf, is_tag, count))
        if "tfidf" in parts:
            projections.append(Projection.onto_main_directions(words, idf, is_tag, count, seed))
        return cls(
            topics,
            settings.skills.roots,
            tuple(projections),
            settings.skills.embedding_model_needed,
            None if embeddings is None else Neighbourhood.fit(embeddings, seed),
        )

    def of(self, words: sparse.csr_array, embeddings: np.ndarray | None) -> SkillMatrix:
        """Questions × skills. A row depends on its own question alone."""
        topics = self.topics.weights.shape[1]
        width = topics + sum(projection.matrix.shape[1] for projection in self.projections)
        width += len(self.neighbourhood.centre) if self.neighbourhood else 0
        codes = np.empty((words.shape[0], width), np.int8)

        def encode(rows: slice) -> None:
            some = words if len(codes) <= QUESTIONS_AT_ONCE else words[rows]
            parts = [np.sqrt(self.topics.mixtures(some))]
            parts += [projection.of(some) for projection in self.projections]
            if self.neighbourhood:
                assert embeddings is not None, "these skills need the questions' embeddings"
                parts.append(self.neighbourhood.of(embeddings[rows]))
            codes[rows] = SkillMatrix.codes_of(np.concatenate(parts, axis=1))

        in_threads(encode, blocks(len(codes), QUESTIONS_AT_ONCE), "Encoding questions")
        return SkillMatrix(codes, topics, self.roots)


def _sample(questions: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(questions)[:SAMPLED_QUESTIONS]


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.sqrt((rows * rows).sum(axis=1, keepdims=True))
    return rows / np.where(lengths > 0, lengths, 1)
