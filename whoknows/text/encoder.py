"""Everything fitted to a community's text, so that later posts are read the same way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import Community, text_hash
from whoknows.history import History, Questions, build_history, question_table
from whoknows.skill_matrix import SkillMatrix
from whoknows.text.skills import Skills
from whoknows.text.tfidf import Vocabulary, question_words
from whoknows.text.words import Tokeniser, Tokens, tokenise

Reader = Callable[[str, np.ndarray], pl.DataFrame]  # some rows of a table, with their bodies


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

    def newer_history(
        self, community: Community, older: History, read: Reader | None = None
    ) -> History:
        """The history, in which only the posts that are new or were edited are tokenised.

        With `read`, the community needs no bodies.
        """
        read = read or (lambda name, rows: getattr(community, name)[rows])
        old, answers = older.questions, community.answers
        asked, rows = _reuse(text_hash(community.questions), old.table["text_hash"])
        new = self.encode(read("questions", asked))
        questions = Questions(
            question_table(community.questions),
            _gather(old.words, new.words, rows),
            _gather(old.title_words, new.title_words, rows),
            replace(old.skills, codes=_gather(old.skills.codes, new.skills.codes, rows)),
        )
        owned = answers["author_id"].is_not_null()
        community = replace(community, answers=answers.filter(owned))
        written, rows = _reuse(text_hash(community.answers), older.answers["text_hash"])
        bodies = read("answers", owned.arg_true().to_numpy()[written])["body"]
        words = self.tokeniser.count(bodies, markup=True).over(self.vocabulary.terms)
        return build_history(
            community, questions, _gather(older.answer_words, words, rows), older.idf
        )

    def _new_skills(self, table: pl.DataFrame, words: sparse.csr_array) -> SkillMatrix:
        if not self.skills.embedding_model:
            return self.skills.of(words, None)
        from whoknows.text.embeddings import embed

        return self.skills.of(words, embed(table, self.skills.embedding_model).vectors)


def _reuse(hashes: pl.Series, older: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The posts whose text is new, and each post's row among the older ones and then those."""
    rows = np.arange(len(hashes))
    shared = min(len(hashes), len(older))
    moved = np.append((hashes[:shared] != older[:shared]).arg_true(), rows[shared:])
    if len(moved):
        known = older.to_frame().with_row_index("row").unique("text_hash", keep="first")
        found = (
            hashes.gather(moved).to_frame().join(known, "text_hash", "left", maintain_order="left")
        )
        rows[moved] = found["row"].cast(pl.Int64).fill_null(-1)
    new = np.flatnonzero(rows < 0)
    rows[new] = len(older) + np.arange(len(new))
    return new, rows


def _gather(old: Any, new: Any, rows: np.ndarray) -> Any:
    both = (
        sparse.vstack([old, new], format="csr") if sparse.issparse(old) else np.vstack([old, new])
    )
    return both if np.array_equal(rows, np.arange(both.shape[0])) else both[rows]


def _in_words(table: pl.DataFrame, tokens: Tokens, vocabulary: Vocabulary) -> Questions:
    return Questions(
        question_table(table),
        words=question_words(tokens, vocabulary.terms),
        title_words=tokens.titles.over(vocabulary.terms),
        skills=SkillMatrix.none(table.height),
    )
