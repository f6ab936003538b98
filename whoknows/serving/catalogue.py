"""What people are shown about a community: names, titles, links and who answered what."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import Kind
from whoknows.serving.names import PersonFinder
from whoknows.serving.subjects import subjects_of, summarise_subjects, window_start
from whoknows.text.tfidf import unit_rows

LATELY = timedelta(days=30)
PROFILE_QUESTIONS = 500  # people are compared by their latest so many


@dataclass(frozen=True)
class Catalogue:
    """Rows of `questions` and `people` are those of the history. Links are http(s) or null.

    An answer here is one person's part in one question, however many posts it took. All but
    `states` and `people` only grow at their end, so that a refresh stores little.
    """

    # id, title, excerpt, url, created, tags, category, asker_id, asker (a name), asker_handle,
    # unknown_words (of the title), telling, text_hash
    texts: pl.DataFrame
    # topic (a row of `topic_names`), announcement, closed, dismissed (closed, and on a tracker
    # unanswered too), unanswered, and the times `accepted` and `settled` (solved, or closed)
    states: pl.DataFrame
    # id, name, handle, url, answers, answers_lately, last_answer, last_active, topics
    people: pl.DataFrame
    answers: pl.DataFrame  # person, question, created, helped: oldest first
    replies: pl.DataFrame  # question, created, role, says, key: every later post of a thread
    topic_names: pl.Series  # null for a topic that means nothing
    words: pl.DataFrame  # spelling, is_tag: one row for each word of the vocabulary
    vectors: sparse.csr_array  # this and the next are what the encoder's lexicon gives
    keywords: sparse.csr_array
    newest: datetime
    kind: Kind

    @cached_property
    def questions(self) -> pl.DataFrame:
        """`texts` beside `states`. For those that need help, see `open_questions.open_rows`."""
        return self.texts.hstack(self.states)

    @cached_property
    def finder(self) -> PersonFinder:
        return PersonFinder(self.people)

    @cached_property
    def since(self) -> datetime:
        """Where the window of `subjects` starts."""
        return window_start(self.texts["created"], self.newest)

    @cached_property
    def subjects(self) -> pl.DataFrame:
        """`subjects_among` everyone."""
        return self.subjects_among(np.ones(self.people.height, bool))

    @cached_property
    def tags(self) -> frozenset[str]:
        """In lower case."""
        return frozenset(self.texts["tags"].explode().drop_nulls().unique())

    @cached_property
    def spaced_tags(self) -> list[str]:
        return [tag for tag in self.tags if " " in tag]

    def subjects_among(self, allowed: np.ndarray) -> pl.DataFrame:
        """See `summarise_subjects`. Only people whom the mask keeps can lead."""
        return summarise_subjects(
            subjects_of(self.questions, self.topic_names),
            self.questions,
            self.answers,
            self.people.select("last_active", allowed=pl.Series(allowed)),
            self.since,
        )

    def answers_of(self, person: int) -> np.ndarray:
        """The person's rows of `answers`, oldest first."""
        rows = self._rows_by_person
        return rows.indices[rows.indptr[person] : rows.indptr[person + 1]]

    def answerers_of(self, rows: np.ndarray) -> list[list[int]]:
        """For each of these questions, the people who have answered it."""
        theirs = self.answers.filter(pl.col("question").is_in(rows.tolist()))
        people = dict(theirs.group_by("question").agg("person").rows())
        return [people.get(row, []) for row in rows.tolist()]

    def likeness_to(self, person: int) -> np.ndarray:
        """The cosine between the questions this person answered and those of each person."""
        return self._profiles @ self._profiles[[person]].toarray()[0]

    @cached_property
    def _rows_by_person(self) -> sparse.csr_array:
        cells = self.answers["person"].to_numpy(), np.arange(self.answers.height, dtype=np.int32)
        shape = self.people.height, self.answers.height
        return sparse.csr_array((np.ones(self.answers.height, bool), cells), shape=shape)

    @cached_property
    def _profiles(self) -> sparse.csr_array:
        latest = self.answers.group_by("person").tail(PROFILE_QUESTIONS)
        cells = latest["person"].to_numpy(), latest["question"].to_numpy()
        shape = self.people.height, self.texts.height
        answered = sparse.csr_array((np.ones(latest.height, np.float32), cells), shape=shape)
        return unit_rows(answered @ self.vectors)
