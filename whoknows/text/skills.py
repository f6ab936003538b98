"""The skills that a question calls for: the paper's X."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from whoknows.settings import Settings
from whoknows.text.tfidf import Vocabulary
from whoknows.text.topics import Topics


@dataclass(frozen=True)
class Skills:
    topics: Topics
    embedding_model: str | None = None  # set when `of` needs the questions' embeddings

    @classmethod
    def fit(
        cls,
        words: sparse.csr_array,
        vocabulary: Vocabulary,
        topics: Topics,
        embeddings: np.ndarray | None,
        settings: Settings,
    ) -> "Skills":
        return cls(topics)

    def of(self, words: sparse.csr_array, embeddings: np.ndarray | None) -> np.ndarray:
        """Questions × skills. The topic mixture comes first."""
        return self.topics.mixtures(words)
