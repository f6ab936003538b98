"""Everything fitted to a community's text, so that later posts are read the same way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.community import Community
from whoknows.history import History, Questions, build_history, question_table
from whoknows.text.skills import Skills
from whoknows.text.tfidf import Vocabulary, question_words
from whoknows.text.words import Tokeniser, Tokens, tokenise


@dataclass(frozen=True)
class Encoder:
    tokeniser: Tokeniser
    vocabulary: Vocabulary
    skills: Skills

    def encode(self, questions: pl.DataFrame) -> Questions:
        """New questions, given in the shape of the community's table."""
        embeddings = None
        if self.skills.embedding_model:
            from whoknows.text.embeddings import embed

            embeddings = embed(questions, self.skills.embedding_model)
        tokens = tokenise(Community(questions=questions), self.tokeniser)
        return self._questions(questions, tokens, embeddings)

    def history(
        self, community: Community, tokens: Tokens, embeddings: np.ndarray | None = None
    ) -> History:
        questions = self._questions(community.questions, tokens, embeddings)
        answer_words = tokens.answers.over(self.vocabulary.terms)
        return build_history(community, questions, answer_words, self.vocabulary.idf)

    def _questions(
        self, table: pl.DataFrame, tokens: Tokens, embeddings: np.ndarray | None
    ) -> Questions:
        words = question_words(tokens, self.vocabulary.terms)
        title_words = tokens.titles.over(self.vocabulary.terms)
        skills = self.skills.of(words, embeddings)
        return Questions(question_table(table), words, title_words, skills)
