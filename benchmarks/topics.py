"""Our topics against one plain pass of gensim's `LdaModel` over physics, in time and in AUC."""

import time
from dataclasses import replace

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from gensim.utils import FakeDict
from scipy import sparse

from benchmarks.auc import SEEDS, auc_of
from benchmarks.harness import Row, best_seconds, table
from benchmarks.routing_quality import community_of
from tests.communities import encode
from whoknows.history import History
from whoknows.settings import Settings
from whoknows.skill_matrix import SkillMatrix
from whoknows.text.lda import WORD_PRIOR, fit_topics

NOISE = 0.005  # about half the width of the interval of an AUC on physics


def plain_pass(words: sparse.csr_array) -> tuple[float, LdaModel, list]:
    """Its seconds, model and corpus. It has the paper's priors: gensim's own fail on titles."""
    corpus = [list(text) for text in Sparse2Corpus(words, documents_columns=False)]
    topics = Settings().lda.topics
    priors = {"alpha": 50 / topics, "eta": WORD_PRIOR}
    start = time.perf_counter()
    model = LdaModel(
        corpus, topics, FakeDict(words.shape[1]), eval_every=0, random_state=0, **priors
    )
    return time.perf_counter() - start, model, corpus


def compare(history: History) -> list[Row]:
    words, settings = history.questions.words, Settings()
    plain, model, corpus = plain_pass(words)
    ours = best_seconds(lambda: fit_topics(words, settings.lda, settings.seed), repeats=2)
    gamma = model.inference(corpus)[0]
    codes = SkillMatrix.codes_of(np.sqrt(gamma / gamma.sum(axis=1, keepdims=True)))
    questions = replace(history.questions, skills=SkillMatrix(codes, gamma.shape[1], roots=True))
    fixed = [Settings(seed=seed, iglms={"strength": 60}) for seed in SEEDS]
    our_auc, plain_auc = (
        np.mean([auc_of(given, each) for each in fixed])
        for given in (history, replace(history, questions=questions))
    )
    speed = f"{plain / ours:.1f}× ({ours:.1f} s against {plain:.1f} s)"
    quality = f"{our_auc:.3f} against {plain_auc:.3f}"
    return [
        Row("Learning topics, against a plain gensim pass", speed, "2×", plain / ours >= 2),
        Row("GLMS's AUC on those topics", quality, "equal", our_auc > plain_auc - NOISE),
    ]


def measure() -> list[Row]:
    return compare(encode(community_of("physics"), Settings(skills={"parts": ["topics"]}))[0])


if __name__ == "__main__":
    print(table(measure()))
