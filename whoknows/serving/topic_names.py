"""Each question's main topic, and names for the topics."""

import numpy as np
import polars as pl

from whoknows.history import History, Questions
from whoknows.measures.ranks import take_best
from whoknows.text.encoder import Encoder
from whoknows.text.words import TAG_MARK

NAME_WORDS = 4
TITLES_READ = 30_000


def marked_topics(questions: Questions, encoder: Encoder) -> pl.Series:
    """Null for a question with no known word."""
    topics = questions.skills.codes[:, : questions.skills.topics].argmax(axis=1)
    wordless = np.flatnonzero(np.diff(questions.words.indptr) == 0)
    return pl.Series(topics, dtype=pl.Int16).scatter(wordless, None)


def name_topics(questions: pl.DataFrame, history: History, encoder: Encoder) -> pl.Series:
    """Each topic's top words, spelt as people write them rather than as stems."""
    titles = questions["title"].tail(TITLES_READ)
    spelling = encoder.tokeniser.spellings(titles, questions["excerpt"].tail(2000))

    def label(columns: np.ndarray) -> str:
        terms = encoder.vocabulary.terms.gather(columns[columns >= 0])
        words = dict.fromkeys(spelling.get(term, term.removeprefix(TAG_MARK)) for term in terms)
        return ", ".join(list(words)[:NAME_WORDS])

    # The topics may have been learnt from posts that have since been withdrawn.
    words = history.questions.words[: questions.height]
    in_use = np.bincount(words.indices, minlength=len(history.idf)) > 0
    relevance = np.where(in_use, encoder.skills.topics.relevance(), -np.inf)
    top_words, _ = take_best(relevance, 2 * NAME_WORDS)
    return pl.Series([label(row) for row in top_words])
