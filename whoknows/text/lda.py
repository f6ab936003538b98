"""Learning topics with gensim's online LDA."""

import logging
import math

import numpy as np
from gensim.models.ldamodel import LdaModel, LdaState
from gensim.utils import FakeDict
from scipy import sparse

from whoknows.errors import WhoknowsError
from whoknows.settings.text import LdaSettings
from whoknows.text.topics import Topics, exp_digamma
from whoknows.work import blocks, in_threads

QUESTIONS_PER_TOPIC = 10
MOST_QUESTIONS = 100_000  # topics settle long before this many; a larger site gives a sample
WORDS_AT_ONCE = 256  # their weights stay in the cache
WORD_PRIOR = 0.1  # the paper's β
START_WEIGHT = 3  # of a starting question's words, against noise of about 1 on every word

# Its warning about too few updates names options that our users do not have.
logging.getLogger("gensim.models.ldamodel").setLevel(logging.ERROR)


class _BatchedLda(LdaModel):
    """gensim's online training, with its two slow steps in whole-array form.

    Its corpus is a list of rows of `words`.
    """

    words: sparse.csr_array
    topics: Topics

    def do_estep(self, chunk: list[int], state: LdaState) -> None:
        """Each chunk is followed by an update, so `state` starts empty."""
        state.sstats = self.topics.expected_counts(self.words[np.asarray(chunk)]).T
        state.numdocs = len(chunk)

    def do_mstep(self, rho: float, other: LdaState, extra_pass: bool = False) -> None:
        self.state.blend(rho, other)
        self.num_updates += 0 if extra_pass else other.numdocs
        self.update_topics()

    def update_topics(self) -> None:
        counts = self.state.sstats  # topics × words
        totals = exp_digamma(counts.sum(axis=1) + WORD_PRIOR * counts.shape[1])
        weights = np.empty(counts.shape[::-1], np.float32)

        def fill(some: slice) -> None:
            weights[some] = exp_digamma(counts[:, some].T + WORD_PRIOR) / totals

        in_threads(fill, blocks(len(weights), WORDS_AT_ONCE))
        self.topics = Topics(weights, float(self.alpha[0]))


def fit_topics(words: sparse.csr_array, settings: LdaSettings, seed: int) -> Topics:
    questions, vocabulary = words.shape
    count = min(settings.topics, max(2, min(questions // QUESTIONS_PER_TOPIC, vocabulary // 2)))
    rows = np.random.default_rng(seed).permutation(questions)[:MOST_QUESTIONS]
    model = _BatchedLda(
        num_topics=count,
        id2word=FakeDict(vocabulary),
        alpha=min(50 / count, 0.25),  # the paper's 50/K; above its 0.25 it drowns short questions
        eta=WORD_PRIOR,
        eval_every=None,
        random_state=seed,
    )
    model.words = words
    # Each topic starts from a question. From noise alone, many stay alike or are never used.
    model.state.sstats = np.asfortranarray(model.state.sstats)  # as the E-step gives them
    model.state.sstats += START_WEIGHT * words[np.resize(rows[::-1], count)].toarray()
    model.update_topics()
    model.update(
        rows.tolist(),
        chunksize=max(2000, math.ceil(len(rows) / 20)),
        passes=settings.passes or min(10, math.ceil(15_000 / len(rows))),
    )
    topics = model.topics
    _refuse_flat(topics.mixtures(words[rows[:1000]]))
    return topics


def _refuse_flat(mixtures: np.ndarray) -> None:
    """LDA can fail without a word, giving every question the same mixture."""
    if not np.abs(mixtures - mixtures.mean(axis=0)).sum(axis=1).mean() > 1e-3:
        raise WhoknowsError(
            "The topics came out flat: every question got the same mixture. Check that the "
            "questions have differing text, or lower lda.topics."
        )
