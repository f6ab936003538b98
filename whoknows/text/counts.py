"""How often each term occurs in each text."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.work import blocks

COLUMNS_AT_ONCE = 1 << 18  # they are renumbered in place, as a copy would double the largest array


@dataclass(frozen=True)
class Counts:
    terms: pl.Series  # sorted
    matrix: sparse.csr_array  # texts × terms

    @classmethod
    def of(cls, texts: pl.Series) -> "Counts":
        """Count texts that are given as lists of terms."""
        sizes = texts.list.len().fill_null(0).to_numpy()
        return cls.of_runs(texts.explode().drop_nulls(), sizes)

    @classmethod
    def of_runs(cls, occurrences: pl.Series, sizes: np.ndarray) -> "Counts":
        """Count texts whose terms are given one after another, so many for each."""
        terms = occurrences.unique().sort().rename("term")
        starts = np.append(0, sizes.cumsum()).astype(np.int32)
        ones = np.ones(len(occurrences), np.float32)
        columns = occurrences.cast(pl.Enum(terms)).to_physical().to_numpy().astype(np.int32)
        matrix = sparse.csr_array((ones, columns, starts), shape=(len(sizes), len(terms)))
        matrix.sum_duplicates()
        return cls(terms, matrix)

    @classmethod
    def stack(cls, parts: list["Counts"]) -> "Counts":
        """The parts' texts one after another."""
        parts = [part for part in parts if part.matrix.shape[0]] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        terms = pl.concat([part.terms for part in parts]).unique().sort()
        return cls(terms, sparse.vstack([part.over(terms) for part in parts], format="csr"))

    def __getitem__(self, rows: np.ndarray) -> "Counts":
        is_whole = np.array_equal(rows, np.arange(self.matrix.shape[0]))
        return self if is_whole else Counts(self.terms, self.matrix[rows])

    def over(self, terms: pl.Series) -> sparse.csr_array:
        """The counts with one column for each of `terms`, which are sorted too."""
        if self.terms.is_empty():
            return sparse.csr_array((self.matrix.shape[0], len(terms)), dtype=np.float32)
        places = terms.search_sorted(self.terms).to_numpy()
        known = np.flatnonzero(places < len(terms))
        known = known[(terms.gather(places[known]) == self.terms.gather(known)).to_numpy()]
        kept, columns = self.matrix[:, known], places[known].astype(np.int32)
        for some in blocks(kept.nnz, COLUMNS_AT_ONCE):
            kept.indices[some] = columns[kept.indices[some]]
        kept.resize(kept.shape[0], len(terms))
        kept.sort_indices()
        return kept
