"""What a question is about, as a few weighted words. Like questions have a high cosine.

Rarity alone does not tell a subject from a turn of phrase. A word that names a subject, such as
"terrain", is one that people put in their titles and then repeat, and "strange" is not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from whoknows.history import Questions
from whoknows.text.tfidf import Vocabulary
from whoknows.text.words import TAG_MARK, Tokeniser

SAMPLED_QUESTIONS = 30_000
REPEATS_PRIOR, TITLES_PRIOR = 3, 6  # a word is taken to be usual until seen in so many questions
IN_TITLE = 3  # what a place in the title adds to a word's log count
AS_TAG = 3
LEAST_WEIGHT = 0.08  # lighter words change no verdict, and would double the size
USUAL, SUBJECT = 1.0, 1.25  # a word of this much `aboutness` or more names a subject
MOST_ABOUTNESS = 2.0  # or one word would drown the rest of its question
LEAST_REPEATED = 0.2  # of the words of titles; with bodies, about two thirds are
LEAST_SUBJECTS = 0.3  # of the words of titles; on forums about half are


@dataclass(frozen=True)
class Lexicon:
    """One entry for each word of the vocabulary."""

    aboutness: np.ndarray  # how far it names a subject
    weights: np.ndarray
    columns: np.ndarray  # where it counts: a word that is also a tag counts as that tag
    is_tag: np.ndarray

    @classmethod
    def fit(cls, questions: Questions, vocabulary: Vocabulary, tokeniser: Tokeniser) -> Self:
        """From the latest of the questions that the vocabulary was learnt from."""
        learnt = questions[max(0, vocabulary.questions - SAMPLED_QUESTIONS) : vocabulary.questions]
        terms = vocabulary.terms.to_list()
        column_of = {term: column for column, term in enumerate(terms)}
        is_tag = vocabulary.terms.str.starts_with(TAG_MARK).to_numpy()
        aboutness = np.where(is_tag, SUBJECT, _aboutness(learnt))
        columns = np.arange(len(terms), dtype=np.int32)
        for tag in np.flatnonzero(is_tag).tolist():
            words = tokeniser.terms(terms[tag].removeprefix(TAG_MARK))
            word = column_of.get(words[0]) if words else None
            # A tag such as "style" is an everyday word too, and then means less in a sentence.
            if word is not None and aboutness[word] >= USUAL and columns[word] == word:
                columns[word], aboutness[tag] = tag, max(SUBJECT, aboutness[word])
        aboutness = aboutness.clip(None, MOST_ABOUTNESS).astype(np.float32)
        return cls(aboutness, vocabulary.idf * aboutness, columns, is_tag)

    def vectors(self, questions: Questions, unknown: np.ndarray) -> sparse.csr_array:
        """Questions × vocabulary. A row is of length 1 if all the words of its title are known.

        `unknown` counts those that are not. They are probably what the question is about, so they
        shorten its row, and a question on a subject that is new here is like no other.
        """
        words, width = questions.words, len(self.weights)
        cells = _cells(words, width)
        counts = 1 + np.log(words.data) + AS_TAG * self.is_tag[words.indices]
        counts[cells.searchsorted(_cells(questions.title_words, width))] += IN_TITLE
        # Of a word and its tag, the heavier stands for both.
        cells += self.columns[words.indices] - words.indices
        weights = (counts * self.weights[words.indices]).astype(np.float32)
        order = np.lexsort((-weights, cells))
        cells, weights = cells[order], weights[order]
        weights[1:][cells[1:] == cells[:-1]] = 0
        rows = cells // width
        squares = np.bincount(rows, weights * weights, len(questions))
        weights /= np.sqrt(squares + unknown * self._unknown_weight**2)[rows]
        kept = weights >= LEAST_WEIGHT
        starts = rows[kept].searchsorted(np.arange(len(questions) + 1)).astype(np.int32)
        columns = (cells[kept] % width).astype(np.int32)
        return sparse.csr_array((weights[kept], columns, starts), shape=words.shape)

    def keywords(self, questions: Questions) -> sparse.csr_array:
        """Questions × vocabulary: true for each tag, and each subject named in the title."""
        named = np.flatnonzero((self.aboutness >= SUBJECT) | self.is_tag[self.columns])
        cells, width = (named, self.columns[named]), len(self.columns)
        titles = questions.title_words @ sparse.csr_array(
            (np.ones(len(named)), cells), (width, width)
        )
        tags = questions.words @ sparse.diags_array(self.is_tag, dtype=np.float32)
        return (titles + tags > 0).sorted_indices()

    @cached_property
    def _unknown_weight(self) -> float:
        """That of a rare word of usual aboutness, in a title."""
        return (1 + IN_TITLE) * float((self.weights / self.aboutness).max())


def _cells(words: sparse.csr_array, width: int) -> np.ndarray:
    """One number for each entry's row and column, in rising order."""
    starts = words.indptr
    return (np.arange(len(starts) - 1) * width).repeat(starts[1:] - starts[:-1]) + words.indices


def _aboutness(questions: Questions) -> np.ndarray:
    """Where bodies are missing there is no telling, and any word of a title may be a subject."""
    width = questions.words.shape[1]
    in_titles = questions.words * questions.title_words.sign()
    if (in_titles.data > 1).sum() <= LEAST_REPEATED * in_titles.nnz:
        return np.full(width, SUBJECT)
    titles = np.bincount(in_titles.indices, minlength=width)
    repeats = np.bincount(in_titles.indices, np.log(in_titles.data), width)
    mentions = np.bincount(questions.words.indices, minlength=width)
    lifts = _lift(repeats, titles, REPEATS_PRIOR) * np.sqrt(_lift(titles, mentions, TITLES_PRIOR))
    # Terse titles have few idle words for their subjects to stand out from.
    return lifts * max(1, SUBJECT / np.quantile(lifts[in_titles.indices], 1 - LEAST_SUBJECTS))


def _lift(counts: np.ndarray, among: np.ndarray, prior: float) -> np.ndarray:
    """Each word's rate over the usual one."""
    return (counts * among.sum() / counts.sum() + prior) / (among + prior)
