"""A community as models see it: posts as rows of numbers, oldest first."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import TIME, Community, mentions, text_hash
from whoknows.matrices import take_rows
from whoknows.skill_matrix import SkillMatrix

Rows = slice | np.ndarray
# All that a history reads of a community's stored posts, their words aside.
COLUMNS_READ = {
    "questions": (
        "id",
        "asker_id",
        "created",
        "tags",
        "accepted_answer_id",
        "mentions",
        "text_hash",
    ),
    "answers": ("id", "question_id", "author_id", "created", "score", "text_hash"),
    "comments": ("question_id", "author_id", "created", "mentions"),
}


@dataclass(frozen=True)
class Questions:
    """Questions to learn from or to score, one per row of each field.

    `table` has `id`, `asker_id`, `created`, `tags`, `mentions` and `known_at`. Any but `tags`
    may be null.
    A model scores a question from the posts and votes strictly before its `known_at`, or from
    all that it has observed where that is null. This is how replay runs the serving code.
    """

    table: pl.DataFrame
    words: sparse.csr_array  # questions × vocabulary: counts over title, body and tags
    title_words: sparse.csr_array  # the title's part of `words`
    skills: SkillMatrix

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, rows: Rows) -> "Questions":
        """The questions in a slice or at an array of row numbers."""
        counts = take_rows(self.words, rows), take_rows(self.title_words, rows)
        return Questions(self.table[rows], *counts, self.skills.take(rows))

    def known_at(self, moment: datetime | pl.Expr | pl.Series) -> "Questions":
        """The same questions, to be scored from what was known before `moment`."""
        table = self.table.with_columns(known_at=moment).cast({"known_at": TIME})
        return replace(self, table=table)


@dataclass(frozen=True)
class History:
    """Who answered what, and when. It holds the answers that have an owner.

    `answers` has `question` and `person` (row numbers), `created`, `score` and `accepted`. The
    last two are as of the source's last day: protocols in time order may judge by them, but a
    model may learn only from `votes`, which has `answer` (a row number), `kind` and `at`.
    `comments` has `question`, `author_id`, `created` and `mentions`, by anyone at all.
    Questions and answers also have a `text_hash`, by which a refresh finds those that changed.
    """

    questions: Questions
    answers: pl.DataFrame
    answer_words: sparse.csr_array  # answers × vocabulary
    votes: pl.DataFrame
    comments: pl.DataFrame
    people: pl.Series  # the answerers' ids, in order of first answer
    handles: pl.Series  # per person, what follows the @ where they are mentioned
    idf: np.ndarray  # one weight per word of the vocabulary

    def before(self, moment: datetime) -> "History":
        """What was known strictly before `moment`. Row numbers keep their meaning."""
        asked = int((self.questions.table["created"] < moment).sum())
        answers = self.answers.filter(pl.col("created") < moment)
        arrived = int(answers["person"].to_numpy().max(initial=-1)) + 1
        return replace(
            self,
            questions=self.questions[:asked],
            answers=answers,
            answer_words=take_rows(self.answer_words, slice(answers.height)),
            votes=self.votes.filter(pl.col("at") < moment),
            comments=self.comments.filter(pl.col("created") < moment),
            people=self.people[:arrived],
            handles=self.handles[:arrived],
        )

    def with_answers(self, kept: np.ndarray) -> "History":
        """Only the answers that a mask keeps, and no votes or comments. The rest stays."""
        return replace(
            self,
            answers=self.answers.filter(kept),
            answer_words=self.answer_words[np.flatnonzero(kept)],
            votes=self.votes.clear(),
            comments=self.comments.clear(),
        )

    def answered(self) -> sparse.csr_array:
        """Questions × people: 1 where the person answered, however many times."""
        cells = self.answers["question"].to_numpy(), self.answers["person"].to_numpy()
        ones = np.ones(self.answers.height, np.float32)
        return sparse.csr_array((ones, cells), shape=(len(self.questions), len(self.people))).sign()


def rows_of(ids: pl.Series, among: pl.Series) -> np.ndarray:
    """Each id's row in `among`, or -1."""
    rows = pl.int_range(len(among), dtype=pl.Int32, eager=True)
    return ids.replace_strict(among, rows, default=-1, return_dtype=pl.Int32).to_numpy()


def question_table(questions: pl.DataFrame) -> pl.DataFrame:
    """`Questions.table` for rows of the community's questions table."""
    tags = pl.col("tags").fill_null([]).list.eval(pl.element().str.to_lowercase())
    known_at = pl.lit(None, TIME).alias("known_at")
    tags = tags.list.unique().list.sort()
    return questions.select("id", "asker_id", "created", tags, mentions(questions), known_at)


def build_history(
    community: Community, questions: Questions, answer_words: sparse.csr_array, idf: np.ndarray
) -> History:
    """Number the answers, people, votes and comments. Matrices follow its tables' rows."""
    threads = community.questions.select(
        "accepted_answer_id", question_id="id", asked="created", question=_row_number()
    )
    answers = (
        community.answers.select("id", "question_id", "author_id", "created", "score")
        .with_columns(text_hash(community.answers), source_row=_row_number())
        .drop_nulls("author_id")
        .join(threads, on="question_id")
        # A merge can leave an answer older than its question. It counts from the question on.
        .with_columns(created=pl.max_horizontal("created", "asked"))
        .sort("created", "source_row")
        .with_columns(answer=_row_number())
    )
    people = answers["author_id"].unique(maintain_order=True).rename("id")
    votes = (
        community.votes.join(answers, left_on="post_id", right_on="id")
        .select("answer", "kind", at=pl.max_horizontal("at", "created"))
        .sort("at", "answer", "kind")
    )
    comments = (
        community.comments.select(
            "question_id", "author_id", "created", mentions(community.comments)
        )
        .drop_nulls("author_id")
        .join(threads, on="question_id", maintain_order="left")
        .select("question", "author_id", "mentions", created=pl.max_horizontal("created", "asked"))
        .sort("created", maintain_order=True)
    )
    return History(
        questions=replace(
            questions, table=questions.table.with_columns(text_hash(community.questions))
        ),
        answers=answers.select(
            "question",
            pl.Series("person", rows_of(answers["author_id"], people)),
            "created",
            "score",
            "text_hash",
            accepted=pl.col("id").eq_missing(pl.col("accepted_answer_id")),
        ),
        answer_words=answer_words[answers["source_row"].to_numpy()],
        votes=votes,
        comments=comments,
        people=people,
        handles=people.to_frame()
        .join(community.people, on="id", how="left", maintain_order="left")
        .select(handle=pl.coalesce("handle", "name", "id"))
        .to_series(),
        idf=idf,
    )


def _row_number() -> pl.Expr:
    return pl.int_range(pl.len(), dtype=pl.Int32)
