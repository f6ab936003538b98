"""Who has shown that they know a question's subject, and by which answers."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from whoknows.serving.catalogue import Catalogue
from whoknows.serving.subjects import EVERYONES_SHARE

LIKE = 0.55  # the least likeness of a like question: a cosine, in which broad words count less
# Two questions on docker, or on wine, are not alike for that. It takes a second word.
BROAD_WORD = 0.2  # of what one adds beyond this, only a third counts
BROAD_SHARE, BROAD_COUNT = 0.01, 10  # it is prominent in this share of the questions, and so many
PROMINENT = 0.3  # a word's weight in a question
MAIN_SUBJECT, LESSER_TAG = 0.45, 0.2  # the least weights in a question
LEAST_RECORD, LEAST_LESSER_RECORD = 3, 5  # questions answered on each; fewer may be chance
EVERYDAY_SHARE = 0.04  # of the titles hold a word such as the community's own name
# Such a word, or a lesser tag, shows knowledge only of someone who answers it this many times as
# often as others do.
SPECIALIST_LIFT = 2
MOST_LIKE = 500  # only the likest count, which bounds the work on a large site
RECORDS_KEPT = 4_000_000  # counts, of 8 bytes each


@dataclass(frozen=True)
class Evidence:
    """For one question."""

    people: np.ndarray  # with `questions`: who answered which like question, likest first
    questions: np.ndarray
    likeness: np.ndarray
    records: list[tuple[int, np.ndarray]]  # per subject, heaviest first: column and records

    def strengths(self, people: int) -> np.ndarray:
        """Per person, 0 if they have shown nothing. A like question is worth a short record."""
        strengths = np.bincount(self.people, self.likeness, people).astype(np.float32)
        for _, answers in self.records:
            strengths += np.log1p(answers) / np.log1p(LEAST_RECORD)
        return strengths


class EvidenceIndex:
    """It holds only the answers that helped: not echoes, nor replies to announcements."""

    def __init__(self, catalogue: Catalogue) -> None:
        answers = catalogue.answers
        helped = answers["helped"].to_numpy()
        cells = answers["question"].to_numpy()[helped], answers["person"].to_numpy()[helped]
        shape = catalogue.vectors.shape[0], catalogue.people.height
        self._answered = sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape=shape)
        self._by_word, self._by_keyword = catalogue.vectors.tocsc(), catalogue.keywords.tocsc()
        self._keywords = catalogue.keywords
        prominent = catalogue.vectors.indices[catalogue.vectors.data >= PROMINENT]
        uses = np.bincount(prominent, minlength=catalogue.vectors.shape[1])
        is_broad = uses > max(BROAD_COUNT, BROAD_SHARE * shape[0])
        self._limits = np.where(is_broad, BROAD_WORD, 1).astype(np.float32)
        self._is_tag, self._answers = (
            catalogue.words["is_tag"].to_numpy(),
            np.bincount(cells[1], minlength=shape[1]),
        )
        self._record = lru_cache(max(16, RECORDS_KEPT // shape[1]))(self._count_record)

    def about(self, vectors: sparse.csr_array, at: int, itself: int | None = None) -> Evidence:
        """For one row of `vectors`. A question of the catalogue is no evidence for `itself`."""
        entries = slice(*vectors.indptr[at : at + 2].tolist())
        words, weights = vectors.indices[entries], vectors.data[entries]
        index = self._by_word
        places, sizes = _places(index, words)
        products = index.data[places] * weights.repeat(sizes)
        products -= np.maximum(products - self._limits[words].repeat(sizes), 0) * (2 / 3)
        likeness = np.bincount(index.indices[places], products, index.shape[0])
        if itself is not None:
            likeness[itself] = 0
        like = (likeness >= LIKE).nonzero()[0][::-1]  # of equals, the newest first
        like = like[(-likeness[like]).argsort(kind="stable")[:MOST_LIKE]]
        like = like[self._show_any(like, words)]
        places, sizes = _places(self._answered, like)
        questions = like.repeat(sizes)
        records = [
            (word, self._record(word, weight >= MAIN_SUBJECT))
            for weight, word in sorted(zip(weights.tolist(), words.tolist(), strict=True))[::-1]
            if weight >= (LESSER_TAG if self._is_tag[word] else MAIN_SUBJECT)
        ]
        return Evidence(self._answered.indices[places], questions, likeness[questions], records)

    def _show_any(self, questions: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Whether a title or tag names one of the words. A reader cannot see any other likeness."""
        is_wanted = np.zeros(self._keywords.shape[1], bool)
        is_wanted[words] = True
        places, sizes = _places(self._keywords, questions)
        owners = np.arange(len(questions)).repeat(sizes)
        return np.bincount(owners, is_wanted[self._keywords.indices[places]], len(questions)) > 0

    def _count_record(self, word: int, is_main: bool) -> np.ndarray:
        """Per person, the questions that they answered on it, or 0 if that shows nothing."""
        index = self._by_keyword
        questions = index.indices[slice(*index.indptr[word : word + 2])]
        places, _ = _places(self._answered, questions)
        answers = np.bincount(self._answered.indices[places], minlength=len(self._answers))
        share = len(questions) / index.shape[0]
        if not is_main or share > (EVERYONES_SHARE if self._is_tag[word] else EVERYDAY_SHARE):
            answers *= answers >= SPECIALIST_LIFT * share * self._answers
        return answers * (answers >= (LEAST_RECORD if is_main else LEAST_LESSER_RECORD))


def _places(matrix: sparse.sparray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the entries of some rows or columns lie, and how many each has. SciPy is slower."""
    stops = matrix.indptr[lines + 1]
    sizes = stops - matrix.indptr[lines]
    shifts = (stops - sizes.cumsum()).repeat(sizes)
    return shifts + np.arange(len(shifts)), sizes
