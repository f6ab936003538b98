"""The four ways in which Liu, Croft and Koll turn a person's answers into documents."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.asof.index import Index, Segment
from whoknows.asof.moments import NEVER, microseconds
from whoknows.history import History
from whoknows.matrices import row_numbers
from whoknows.models.retrieval.window import Weigh, Window
from whoknows.settings.retrieval import Profile
from whoknows.text.clusters import membership
from whoknows.work import blocks

SUMS_AT_ONCE = 4_000_000
TAIL_STEPS = 16  # the index of late entries grows by a sixteenth of all entries at a time


@dataclass(frozen=True)
class Profiles:
    """One profile per person, or if `single` one per person and answered question.

    Each answer is an entry of a profile. `entries` is in order of time, and has `profile`,
    `person` and `question` (row numbers), `created` (microseconds), and `first`: whether it adds
    its question's words. Single profiles are numbered in order of person.

    The matrices are the history's own. Counts and indexes are made when they are first needed.
    """

    entries: pl.DataFrame
    question_words: sparse.csr_array  # questions × vocabulary
    answer_words: sparse.csr_array | None  # entries × vocabulary
    people: int
    single: bool

    @classmethod
    def of(cls, history: History, kind: Profile) -> Self:
        single = kind.startswith("single")
        pair = pl.col("person").cast(pl.Int64) * len(history.questions) + pl.col("question")
        entries = history.answers.select(
            "person",
            "question",
            profile=(pair.rank("dense") - 1 if single else pl.col("person")).cast(pl.Int32),
            created=microseconds(history.answers["created"]),
            first=pair.is_first_distinct(),  # however often a person answers, it counts once
        )
        answer_words = history.answer_words if kind.endswith("qa") else None
        return cls(entries, history.questions.words, answer_words, len(history.people), single)

    def __len__(self) -> int:
        return int(self._profile.max(initial=-1)) + 1 if self.single else self.people

    @property
    def length_word(self) -> int:
        """A word after the vocabulary's last. A profile's count of it is the profile's length."""
        return self.question_words.shape[1]

    def counts(self, before: int = NEVER) -> sparse.csr_array:
        """Profiles × vocabulary, from the entries before a microsecond."""
        return self._words_of(self._members_before(before)).sorted_indices()

    def totals(self) -> np.ndarray:
        """Each word's count in all the profiles together."""
        everything = sparse.csr_array(np.ones((1, self.entries.height), np.float32))
        return self._words_of(everything).toarray()[0]

    def mixtures(self, weights: sparse.csr_array, moments: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of queries × vocabulary: `weights @ counts`, each as of the query's moment."""
        first, used = moments.min(initial=NEVER), np.unique(weights.indices)
        members = self._members_before(first)
        early = self._words_of(members[used])
        later = weights @ (self._members_before(moments.max(initial=first)) - members)
        later.data *= self._created[later.indices] < moments[row_numbers(later)]
        steady = Window.still(early.astype(np.float64).sorted_indices())
        for rows in blocks(len(moments), 1 + SUMS_AT_ONCE // self.length_word):
            yield steady.sums(weights[rows][:, used]) + self._words_of(later[rows]).toarray()

    def weighed(self, weigh: Weigh) -> "WeighedProfiles":
        return WeighedProfiles(self, weigh)

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Questions × people: the score of each one's best profile; 0 if all are -inf."""
        if not self.single:
            return scores
        people, starts = self._first_profiles
        best = np.zeros((len(scores), self.people), scores.dtype)
        best[:, people] = np.maximum.reduceat(scores, starts, axis=1)
        best[best == -np.inf] = 0
        return best

    def entries_before(self, moments: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._created, moments)

    def window(self, words: np.ndarray, span: tuple[int, int], weigh: Weigh) -> Window:
        """The weights of some words, from one entry to a later one."""
        late = self._index_from(span[0])
        return Window.rewound(words, self.by_word[words], late, self._profile, span, weigh)

    @cached_property
    def by_word(self) -> sparse.csr_array:
        """Vocabulary × profiles, and a last row for `length_word`: the final counts."""
        return self._rows_by_word(self._members_before(NEVER))

    def _index_from(self, entry: int) -> Index:
        """An index of the entries from this one on, or from an earlier one."""
        lock, indexes = self._indexes
        count = self.entries.height
        with lock:
            if not indexes or min(indexes) > entry:
                start = entry - entry % (1 + count // TAIL_STEPS)
                late = sparse.eye_array(count - start, count, k=start, dtype="f4", format="csr")
                segment = Segment.of_matrix(self._rows_by_word(late).T, np.arange(start, count))
                indexes.clear()
                indexes[start] = Index(segment)
            return indexes[min(indexes)]

    @cached_property
    def _indexes(self) -> "tuple[threading.Lock, dict[int, Index]]":
        return threading.Lock(), {}

    def _words_of(self, chosen: sparse.csr_array) -> sparse.csr_array:
        """Rows × vocabulary: the summed words of the entries in each row of `chosen`."""
        words = (chosen @ self._questions) @ self.question_words
        return words if self.answer_words is None else words + chosen @ self.answer_words

    def _rows_by_word(self, chosen: sparse.csr_array) -> sparse.csr_array:
        """`_words_of`, transposed, and a last row of lengths."""
        words = self._words_of(chosen)
        words = with_last_column(words, words.sum(axis=1))
        return words.T.tocsr()

    def _members_before(self, moment: int) -> sparse.csr_array:
        """Profiles × entries."""
        return membership(np.where(self._created < moment, self._profile, -1), len(self))

    @cached_property
    def _questions(self) -> sparse.csr_array:
        """Entries × questions: whose words each entry adds."""
        questions = np.where(self.entries["first"], self.entries["question"], -1)
        return membership(questions, self.question_words.shape[0]).T.tocsr()

    @cached_property
    def _first_profiles(self) -> tuple[np.ndarray, np.ndarray]:
        firsts = self.entries.group_by("person").agg(pl.min("profile")).sort("person")
        return firsts["person"].to_numpy(), firsts["profile"].to_numpy()

    @cached_property
    def _profile(self) -> np.ndarray:
        return self.entries["profile"].to_numpy()

    @cached_property
    def _created(self) -> np.ndarray:
        return self.entries["created"].to_numpy()


@dataclass(frozen=True)
class WeighedProfiles:
    """Profiles, and a rule that turns each count into a weight."""

    profiles: Profiles
    weigh: Weigh

    def sums(self, queries: sparse.csr_array, moments: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of queries × profiles: Σ query's weight × profile's weight, at each moment."""
        known, profiles = self.profiles.entries_before(moments), self.profiles
        if (known == profiles.entries.height).all():
            window = self._latest
        else:
            words, columns = np.unique(queries.indices, return_inverse=True)
            window = profiles.window(words, (known.min(), known.max()), self.weigh)
            cells = queries.data, columns.astype(np.int32), queries.indptr
            queries = sparse.csr_array(cells, shape=(len(known), len(words)))
        parts = blocks(len(known), 1 + SUMS_AT_ONCE // max(1, len(profiles)))
        for rows in parts:
            yield window.sums(queries if len(parts) == 1 else queries[rows], known[rows])

    @cached_property
    def _latest(self) -> Window:
        counts = self.profiles.by_word
        weights = self.weigh(counts.data, row_numbers(counts), counts.indices)
        return Window.still(
            sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)
        )


def shares(counts: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1. An empty row stays empty."""
    rows = row_numbers(counts)
    values = counts.data / np.bincount(rows, counts.data)[rows]
    return sparse.csr_array((values, counts.indices.copy(), counts.indptr), counts.shape)


def with_last_column(matrix: sparse.csr_array, values: np.ndarray | float) -> sparse.csr_array:
    """One more column, whose values are stored even where they are 0."""
    ends, (rows, columns) = matrix.indptr[1:], matrix.shape
    starts = matrix.indptr + np.arange(rows + 1, dtype=matrix.indptr.dtype)
    cells = np.insert(matrix.data, ends, values), np.insert(matrix.indices, ends, columns), starts
    return sparse.csr_array(cells, shape=(rows, columns + 1))
