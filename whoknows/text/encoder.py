"""Everything fitted to a community's text, so that later posts are read the same way."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import Community
from whoknows.history import History, Questions, build_history, question_table, rows_of
from whoknows.skill_matrix import SkillMatrix
from whoknows.text.skills import Skills
from whoknows.text.tfidf import Vocabulary, question_words
from whoknows.text.words import Tokeniser, Tokens, tokenise


def index_history(community: Community, tokens: Tokens, vocabulary: Vocabulary) -> History:
    """The history in words alone: its questions have no skills yet."""
    questions = _in_words(community.questions, tokens, vocabulary)
    answer_words = tokens.answers.over(vocabulary.terms)
    return build_history(community, questions, answer_words, vocabulary.idf)


@dataclass(frozen=True)
class Encoder:
    tokeniser: Tokeniser
    vocabulary: Vocabulary
    skills: Skills

    def encode(self, table: pl.DataFrame) -> Questions:
        """New questions, given in the shape of the community's table."""
        tokens = tokenise(Community(questions=table), self.tokeniser)
        questions = _in_words(table, tokens, self.vocabulary)
        return replace(questions, skills=self._new_skills(table, questions.words))

    def add_skills(self, history: History, embeddings: np.ndarray | None) -> History:
        skills = self.skills.of(history.questions.words, embeddings)
        return replace(history, questions=replace(history.questions, skills=skills))

    def newer_history(self, community: Community, older: Questions) -> History:
        """The history, with skills worked out only for questions that are new or were edited."""
        history = index_history(community, tokenise(community, self.tokeniser), self.vocabulary)
        words = history.questions.words
        rows = rows_of(community.questions["id"], older.table["id"])
        changed = np.flatnonzero((rows < 0) | (np.diff((words != older.words[rows]).indptr) > 0))
        skills = older.skills.take(rows)
        if len(changed):
            new = self._new_skills(community.questions[changed], words[changed])
            skills.codes[changed] = new.codes
        return replace(history, questions=replace(history.questions, skills=skills))

    def _new_skills(self, table: pl.DataFrame, words: sparse.csr_array) -> SkillMatrix:
        if not self.skills.embedding_model:
            return self.skills.of(words, None)
        from whoknows.text.embeddings import embed

        return self.skills.of(words, embed(table, self.skills.embedding_model).vectors)


def _in_words(table: pl.DataFrame, tokens: Tokens, vocabulary: Vocabulary) -> Questions:
    return Questions(
        question_table(table),
        words=question_words(tokens, vocabulary.terms),
        title_words=tokens.titles.over(vocabulary.terms),
        skills=SkillMatrix.none(table.height),
    )
