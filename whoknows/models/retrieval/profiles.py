"""The four ways in which Liu, Croft and Koll turn a person's answers into documents."""

from collections.abc import Callable, Iterator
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
from whoknows.models.retrieval.window import Weigh, Window, products
from whoknows.settings.retrieval import Profile


@dataclass(frozen=True)
class Profiles:
    """One profile per person, or if `single` one per person and answered question.

    Each answer adds an entry to a profile. `entries` has `profile`, `person`, `question` (row
    numbers) and `created` (microseconds), and is ordered by person, profile and time.
    """

    entries: pl.DataFrame
    texts: sparse.csr_array  # entries × vocabulary
    people: int
    single: bool

    @classmethod
    def of(cls, history: History, kind: Profile) -> Self:
        single = kind.startswith("single")
        owner = ["person", "question"] if single else ["person"]
        entries = history.answers.with_row_index("answer").sort(*owner, "answer")
        entries = entries.with_columns(
            created=microseconds(entries["created"]),
            profile=(pl.struct(owner).rle_id() if single else pl.col("person")).cast(pl.Int32),
            first=pl.struct("person", "question").is_first_distinct(),
        )
        # However often a person answers a question, its words count once.
        first = entries["first"].to_numpy()
        cells = np.flatnonzero(first).astype(np.int32), entries["question"].to_numpy()[first]
        shape = entries.height, len(history.questions)
        texts = _ones(cells, shape) @ history.questions.words
        if kind.endswith("qa"):
            texts += history.answer_words[entries["answer"].to_numpy()]
        entries = entries.select("profile", "person", "question", "created")
        return cls(entries, texts, len(history.people), single)

    def __len__(self) -> int:
        return self.entries["profile"].n_unique() if self.single else self.people

    @cached_property
    def members(self) -> sparse.csr_array:
        """Profiles × entries."""
        cells = self.entries["profile"].to_numpy(), np.arange(self.entries.height, dtype=np.int32)
        return _ones(cells, (len(self), self.entries.height))

    def counts(self, before: int = NEVER) -> sparse.csr_array:
        """Profiles × vocabulary, from the entries before a microsecond."""
        counts = self._counts(self.members, before)
        counts.sort_indices()
        return counts

    def mixtures(self, weights: sparse.csr_array, moments: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of queries × vocabulary: `weights @ counts`, each as of the query's moment."""
        created, first = self.entries["created"].to_numpy(), moments.min(initial=NEVER)
        used = np.flatnonzero(np.bincount(weights.indices))
        weights, members = weights[:, used], self.members[used]
        later = np.flatnonzero((created >= first) & (created < moments.max(initial=-NEVER)))
        changes = weights @ members[:, later]
        changes.data *= created[later[changes.indices]] < moments[row_numbers(changes)]
        texts = sparse.vstack([self._counts(members, first), self.texts[later]], "csr", np.float64)
        for _, sums in products(sparse.hstack([weights, changes], "csr"), texts):
            yield sums

    def sums(
        self, queries: sparse.csr_array, moments: np.ndarray, weigh: Weigh
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of queries × profiles: Σ query's weight × posting's weight, at each moment."""
        words = np.unique(queries.indices)
        moments = np.searchsorted(self._times, moments)
        window = Window.of(self._words, self._members_in_time, words, moments, weigh)
        queries = queries[:, words]
        for rows, sums in products(queries, window.steady):
            window.add_changes(sums, queries[rows], moments[rows])
            yield rows, sums

    def lengths(
        self, moments: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray], empty: float = 0
    ) -> Callable[[slice], np.ndarray]:
        """For a block of the moments, the weighed length of each profile, or `empty`."""
        moments, members = np.searchsorted(self._times, moments), self._members_in_time
        window = Window.of(
            self._lengths, members, np.zeros(1, int), moments, lambda length, *_: weigh(length)
        )
        steady = window.steady.toarray()
        always = np.where(steady == 0, empty, steady)

        def at(rows: slice) -> np.ndarray:
            count = len(moments[rows])
            if not window.changing.nnz:
                return np.broadcast_to(always, (count, steady.size))
            lengths = steady.repeat(count, axis=0)
            window.add_changes(lengths, sparse.csr_array(np.ones((count, 1))), moments[rows])
            return np.where(lengths == 0, empty, lengths) if empty else lengths

        return at

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Questions × people: the score of each one's best profile; 0 if all are -inf."""
        if not self.single:
            return scores
        people, starts = self._first_profiles
        best = np.zeros((len(scores), self.people), scores.dtype)
        best[:, people] = np.maximum.reduceat(scores, starts, axis=1)
        best[best == -np.inf] = 0
        return best

    @cached_property
    def _first_profiles(self) -> tuple[np.ndarray, np.ndarray]:
        firsts = self.entries.unique("person", keep="first", maintain_order=True)
        return firsts["person"].to_numpy(), firsts["profile"].to_numpy()

    @cached_property
    def _words(self) -> Index:
        return self._index(self.texts)

    @cached_property
    def _lengths(self) -> Index:
        """A profile's length is its count of one word that stands for all words."""
        return self._index(sparse.csr_array(self.texts.sum(axis=1)[:, None]))

    def _counts(self, members: sparse.csr_array, before: int) -> sparse.csr_array:
        known = members.copy()
        known.data *= self.entries["created"].to_numpy()[known.indices] < before
        known.eliminate_zeros()
        return known @ self.texts

    def _index(self, texts: sparse.csr_array) -> Index:
        return Index(Segment.of_matrix(texts[self._in_time]))

    @cached_property
    def _in_time(self) -> np.ndarray:
        """The entries in order of time, as the rows of an index are."""
        return np.argsort(self.entries["created"].to_numpy(), kind="stable")

    @cached_property
    def _times(self) -> np.ndarray:
        return self.entries["created"].to_numpy()[self._in_time]

    @cached_property
    def _members_in_time(self) -> sparse.csr_array:
        return self.members.T.tocsr()[self._in_time]


def shares(counts: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to sum to 1. An empty row stays empty."""
    counts = counts.astype(np.float64)
    counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
    return counts


def _ones(cells: tuple[np.ndarray, np.ndarray], shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=shape)
