"""What people are shown about a community: names, titles, links and who answered what."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import Community
from whoknows.history import History, rows_of
from whoknows.serving.subjects import subjects_of_questions, summarise_subjects, window_start
from whoknows.text.encoder import Encoder
from whoknows.text.markup import plain_text
from whoknows.text.tfidf import tfidf

LATELY = timedelta(days=30)
TOPICS_PER_PERSON = 8


@dataclass(frozen=True)
class Catalogue:
    """Rows of `questions` and `people` are those of the history. Links are http(s) or null."""

    questions: pl.DataFrame  # id, title, url, created, tags, asker_id, closed, open
    people: pl.DataFrame  # id, name, url, answers, answers_lately, last_answer, last_active, topics
    answers: pl.DataFrame  # person, question, created: each pair once, by person, then oldest first
    subjects: pl.DataFrame  # see `summarise_subjects`
    vectors: sparse.csr_array  # questions × vocabulary: tf-idf
    profile_lengths: np.ndarray  # per person, the length of the sum of their questions' vectors
    newest: datetime
    since: datetime  # where the window of `subjects` starts

    def answers_of(self, person: int) -> slice:
        """The person's rows of `answers`."""
        return slice(*self._starts[person : person + 2].tolist())

    def open_rows(self, days: float) -> np.ndarray:
        """Unanswered questions that are not closed, asked within `days` of the newest post."""
        age = (self.newest - self.questions["created"]).dt.total_days(fractional=True)
        return (self.questions["open"] & (age <= days)).arg_true().to_numpy()

    def likeness_to(self, person: int) -> np.ndarray:
        """The cosine between the questions this person answered and those of each person."""
        questions = self.answers["question"].to_numpy()
        profile = self.vectors[questions[self.answers_of(person)]].sum(axis=0)
        overlaps = np.add.reduceat((self.vectors @ profile)[questions], self._starts[:-1])
        return overlaps / np.maximum(self.profile_lengths * self.profile_lengths[person], 1e-9)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.searchsorted(self.answers["person"].to_numpy(), np.arange(len(self.people) + 1))


def build_catalogue(community: Community, history: History, encoder: Encoder) -> Catalogue:
    newest = pl.concat([community.questions["created"], community.answers["created"]]).sort()[-1]
    questions = _questions(community, history)
    since = window_start(questions["created"], newest)
    answers = (
        history.answers.unique(["person", "question"], keep="first", maintain_order=True)
        .select("person", "question", "created")
        .sort("person", maintain_order=True)
    )
    subjects = subjects_of_questions(community, history, encoder)
    vectors = tfidf(history.questions.words, history.idf)
    profiles = history.answered().T.tocsr() @ vectors
    return Catalogue(
        questions=questions,
        people=_people(community, history, _topics_of_people(subjects, answers), newest),
        answers=answers,
        subjects=summarise_subjects(subjects, questions, answers, since),
        vectors=vectors,
        profile_lengths=np.sqrt(profiles.power(2).sum(axis=1)),
        newest=newest,
        since=since,
    )


def _questions(community: Community, history: History) -> pl.DataFrame:
    table = community.questions
    untitled = table["title"].fill_null("").str.strip_chars().eq("").arg_true()
    opening = plain_text(table["body"].gather(untitled)).str.replace_all(r"\s+", " ")
    titles = table["title"].clone().scatter(untitled, opening.str.strip_chars().str.head(100))
    closed = pl.col("closed").fill_null(False)
    by_people = community.answers.filter(pl.col("by_bot").ne_missing(True))
    answered = pl.col("id").is_in(by_people["question_id"].implode())
    return table.select(
        "id",
        titles,
        _web_link(),
        "created",
        history.questions.table["tags"],
        "asker_id",
        closed,
        open=~closed & ~answered & pl.col("accepted_answer_id").is_null(),
    )


def _people(
    community: Community, history: History, topics: pl.DataFrame, newest: datetime
) -> pl.DataFrame:
    askers = rows_of(community.questions["asker_id"], history.people)
    asking = community.questions.group_by(person=pl.Series(askers)).agg(
        last_asked=pl.col("created").max()
    )
    return (
        history.answers.group_by("person")
        .agg(
            answers=pl.len(),
            answers_lately=(pl.col("created") > newest - LATELY).sum(),
            last_answer=pl.col("created").max(),
        )
        .join(asking, on="person", how="left")
        .join(topics, on="person", how="left")
        .sort("person")
        .with_columns(history.people)
        .join(community.people, on="id", how="left", maintain_order="left")
        .select(
            "id",
            pl.col("name").fill_null("user " + pl.col("id")),
            _web_link(),
            "answers",
            "answers_lately",
            "last_answer",
            last_active=pl.max_horizontal("last_answer", "last_asked"),
            topics=pl.col("topics").fill_null([]),
        )
    )


def _topics_of_people(subjects: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The tags that each person answers most; topics for one whose questions have no tags."""
    return (
        subjects.join(answers, on="question")
        .group_by("person", "kind", "name")
        .len("answers")
        .filter(pl.col("kind") == pl.col("kind").min().over("person"))  # "tag" sorts first
        .sort("answers", "name", descending=[True, False])
        .group_by("person")
        .agg(topics=pl.struct("name", "answers").head(TOPICS_PER_PERSON))
    )


def _web_link() -> pl.Expr:
    return pl.when(pl.col("url").str.contains(r"(?i)^https?://[^\s\p{Cc}]+$")).then("url")
