"""The vocabulary, and the weight of each word in it."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.errors import TooLittleHistory
from whoknows.matrices import take_rows
from whoknows.settings.text import TfidfSettings
from whoknows.text.words import Tokens


@dataclass(frozen=True)
class Vocabulary:
    terms: pl.Series  # sorted
    idf: np.ndarray
    questions: int  # it was learnt from this many, the oldest


def question_words(tokens: Tokens, terms: pl.Series) -> sparse.csr_array:
    """Questions × terms: counts over title, body and tags."""
    return tokens.titles.over(terms) + tokens.tags.over(terms) + tokens.bodies.over(terms)


def fit_vocabulary(tokens: Tokens, questions: int, settings: TfidfSettings) -> Vocabulary:
    """The vocabulary of the oldest `questions`. Later ones leave no trace in it."""
    terms = pl.concat([tokens.titles.terms, tokens.bodies.terms, tokens.tags.terms]).unique().sort()
    spread = np.zeros(len(terms), np.int64)
    np.add.at(spread, take_rows(question_words(tokens, terms), slice(questions)).indices, 1)
    commonest = np.argsort(-spread, kind="stable")[: settings.max_words]
    kept = np.sort(commonest[spread[commonest] >= settings.min_questions])
    if len(kept) < 2:
        raise TooLittleHistory(
            f"The {questions} questions share almost no words, so there is nothing to learn "
            "subjects from. Use a source with more questions, or with their text."
        )
    idf = np.log((1 + questions) / (1 + spread[kept])) + 1
    return Vocabulary(terms.gather(kept), idf.astype(np.float32), questions)


def tfidf(words: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Rows of length 1, from log-scaled counts: the paper's F."""
    weighted = words.astype(np.float32, copy=True)
    weighted.data = (1 + np.log(weighted.data)) * idf[weighted.indices]
    return unit_rows(weighted)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to length 1. An empty row stays empty."""
    scaled = matrix.copy()  # SciPy sorts indices in place, so they must not be shared
    lengths = np.sqrt(scaled.power(2).sum(axis=1))
    scaled.data = scaled.data / np.repeat(np.where(lengths > 0, lengths, 1), np.diff(scaled.indptr))
    return scaled
