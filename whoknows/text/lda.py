"""Learning topics with gensim's online LDA."""

import logging
import math
from typing import Any

import numpy as np
from gensim.models import LdaModel
from gensim.utils import FakeDict
from scipy import sparse

from whoknows.errors import WhoknowsError
from whoknows.settings.text import LdaSettings
from whoknows.text.topics import Topics, exp_digamma

QUESTIONS_PER_TOPIC = 10
MOST_QUESTIONS = 200_000  # topics settle long before this many; a larger site gives a sample
WORD_PRIOR = 0.1  # the paper's β
START_WEIGHT = 3  # of a starting question's words, against noise of about 1 on every word

# Its warning about too few updates names options that our users do not have.
logging.getLogger("gensim.models.ldamodel").setLevel(logging.ERROR)


class _BatchedLda(LdaModel):
    """gensim's training with our E-step. Its corpus is a list of rows of `words`."""

    words: sparse.csr_array

    def inference(self, chunk: list[int], collect_sstats: bool = False) -> tuple[Any, Any]:
        topics = self.topics()
        gamma, scaled = topics.infer(self.words[np.asarray(chunk)])
        return gamma, (topics.weights * (scaled.T @ exp_digamma(gamma))).T

    def topics(self) -> Topics:
        return Topics(np.ascontiguousarray(self.expElogbeta.T), float(self.alpha[0]))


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
    model.state.sstats += START_WEIGHT * words[np.resize(rows[::-1], count)].toarray()
    model.sync_state()
    model.update(
        rows.tolist(),
        chunksize=max(2000, math.ceil(len(rows) / 20)),
        passes=settings.passes or min(10, math.ceil(15_000 / len(rows))),
    )
    topics = model.topics()
    _refuse_flat(topics.mixtures(words[rows[:1000]]))
    return topics


def _refuse_flat(mixtures: np.ndarray) -> None:
    """LDA can fail without a word, giving every question the same mixture."""
    if not np.abs(mixtures - mixtures.mean(axis=0)).sum(axis=1).mean() > 1e-3:
        raise WhoknowsError(
            "The topics came out flat: every question got the same mixture. Check that the "
            "questions have differing text, or lower lda.topics."
        )
