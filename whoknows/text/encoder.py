"""Everything fitted to a community's text, so that later posts are read the same way."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import TIME, Community, mentions, text_hash
from whoknows.history import History, Questions, build_history, question_table
from whoknows.skill_matrix import SkillMatrix
from whoknows.text.lexicon import Lexicon
from whoknows.text.markup import plain_text_of
from whoknows.text.reuse import gather, reuse
from whoknows.text.skills import Skills
from whoknows.text.tfidf import Vocabulary, question_words
from whoknows.text.words import TAG_MARK, Tokeniser, Tokens, tokenise

Reader = Callable[[str, np.ndarray], pl.DataFrame]  # some rows of a table, with their bodies
# Up to these sizes, plain Python is quicker than polars, and its regular expressions are safe.
FEW_QUESTIONS = 32
SHORT_TEXT = 10_000  # characters
_TEXTS = pl.List(pl.String)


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
    lexicon: Lexicon

    def encode(self, table: pl.DataFrame, skills: bool = True) -> Questions:
        """New questions, in the shape of the community's table. Only IGLMS needs `skills`."""
        if _is_short(table):
            questions = self._in_words_one_by_one(table)
        else:
            tokens = tokenise(Community(questions=table), self.tokeniser)
            questions = _in_words(table, tokens, self.vocabulary)
        if not skills:
            return questions
        return replace(questions, skills=self._new_skills(table, questions.words))

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each term's place in the vocabulary."""
        return {term: column for column, term in enumerate(self.vocabulary.terms.to_list())}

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
        asked, rows = reuse(text_hash(community.questions), old.table["text_hash"])
        new = self.encode(read("questions", asked))
        questions = Questions(
            question_table(community.questions),
            gather([old.words, new.words], rows),
            gather([old.title_words, new.title_words], rows),
            replace(old.skills, codes=gather([old.skills.codes, new.skills.codes], rows)),
        )
        owned = answers["author_id"].is_not_null()
        community = replace(community, answers=answers.filter(owned))
        written, rows = reuse(text_hash(community.answers), older.answers["text_hash"])
        bodies = read("answers", owned.arg_true().to_numpy()[written])["body"]
        words = self.tokeniser.count(bodies, markup=True).over(self.vocabulary.terms)
        return build_history(
            community, questions, gather([older.answer_words, words], rows), older.idf
        )

    def _in_words_one_by_one(self, table: pl.DataFrame) -> Questions:
        """What `_in_words` gives, without a query: each would cost more than a question does."""
        terms = self.tokeniser.terms
        titles = [terms(title or "") for title in table["title"].to_list()]
        bodies = [body or "" for body in table["body"].to_list()]
        tags = [sorted({tag.lower() for tag in its or ()}) for its in table["tags"].to_list()]
        words = [
            [*title, *terms(plain_text_of(body)), *(TAG_MARK + tag for tag in its)]
            for title, body, its in zip(titles, bodies, tags, strict=True)
        ]
        unknown = [None] * table.height
        no_mentions = pl.Series("mentions", unknown, _TEXTS)
        columns = [
            *map(table.get_column, ("id", "asker_id", "created")),
            pl.Series("tags", tags, _TEXTS),
            mentions(table) if any("@" in body for body in bodies) else no_mentions,
            pl.Series("known_at", unknown, TIME),
        ]
        counts = self._counts(words), self._counts(titles)
        return Questions(pl.DataFrame(columns), *counts, SkillMatrix.none(table.height))

    def _counts(self, texts: list[list[str]]) -> sparse.csr_array:
        known = self.columns
        rows = [sorted(Counter([known[t] for t in terms if t in known]).items()) for terms in texts]
        counts = np.array([count for row in rows for _, count in row], np.float32)
        columns = np.array([column for row in rows for column, _ in row], np.int32)
        starts = np.array([0, *accumulate(map(len, rows))], np.int32)
        return sparse.csr_array((counts, columns, starts), shape=(len(rows), len(known)))

    def _new_skills(self, table: pl.DataFrame, words: sparse.csr_array) -> SkillMatrix:
        if not self.skills.embedding_model:
            return self.skills.of(words, None)
        from whoknows.text.embeddings import embed

        return self.skills.of(words, embed(table, self.skills.embedding_model).vectors)


def _is_short(table: pl.DataFrame) -> bool:
    if not 0 < table.height <= FEW_QUESTIONS:
        return False
    texts = table["title"].to_list() + table["body"].to_list()
    return max(len(text or "") for text in texts) <= SHORT_TEXT


def _in_words(table: pl.DataFrame, tokens: Tokens, vocabulary: Vocabulary) -> Questions:
    return Questions(
        question_table(table),
        words=question_words(tokens, vocabulary.terms),
        title_words=tokens.titles.over(vocabulary.terms),
        skills=SkillMatrix.none(table.height),
    )
