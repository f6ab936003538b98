"""Questions as the router reads them: their keys, and the moment at which each is scored."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from whoknows.asof.keys import keys_of, tag_keys
from whoknows.asof.moments import DAY, NEVER
from whoknows.history import Questions
from whoknows.models.router.observed import Observed, thread_keys
from whoknows.models.router.words import QUESTION_WORDS, Terms, telling_words

STALEST = 14.0  # days; older data counts as this old, so that an old dump still gives sense
USUAL_STALENESS = 0.25  # days; taken where a question has no time at all
_UNDATED = np.datetime64("NaT", "us").astype(np.int64)


@dataclass(frozen=True)
class Queries:
    """One row per question. Times are in microseconds, and spans in days."""

    before: np.ndarray  # it knows the posts below this row
    clock: np.ndarray  # the time of the newest of those, from which their ages are counted
    now: np.ndarray  # the time from which the chance runs
    asked: np.ndarray  # `now`, where the question has no time of its own
    timed: np.ndarray  # whether `now` is known, or a guess
    staleness: np.ndarray  # from `clock` to `now`
    wait: np.ndarray  # from the asking to `now`
    asker: np.ndarray  # a key
    thread: np.ndarray  # a key
    mentions: tuple[np.ndarray, np.ndarray]  # each one's question, and whom it names
    tags: Terms
    words: Terms
    vectors: np.ndarray

    @classmethod
    def of(
        cls, questions: Questions, observed: Observed, cutoffs: np.ndarray | None = None
    ) -> "Queries":
        """Training passes `cutoffs` to hide the posts from then on, as stale data would."""
        table, times = questions.table, observed.posts.time
        asked, known_at = _times(table["created"]), _times(table["known_at"])
        if cutoffs is None:
            cutoffs = np.where(known_at == _UNDATED, NEVER, known_at)
        before = times.searchsorted(cutoffs)
        clock = np.where(before > 0, times[before - 1], 0)
        given = np.maximum(asked, known_at)
        timed = given != _UNDATED
        now = np.where(timed, np.maximum(given, clock), clock + int(USUAL_STALENESS * DAY))
        start = np.where(asked == _UNDATED, now, asked)
        starts, tags = tag_keys(table["tags"])
        words = telling_words(questions.words, observed.idf, QUESTION_WORDS)
        return cls(
            before=before,
            clock=clock,
            now=now,
            asked=start,
            timed=timed,
            staleness=np.minimum((now - clock) / DAY, STALEST),
            wait=(now - start) / DAY,
            asker=keys_of(table["asker_id"].to_list()),
            thread=thread_keys(keys_of(table["id"].to_list()), asked),
            mentions=observed.people.mentioned(table["mentions"]),
            tags=Terms(starts, tags, np.ones(len(tags))),
            words=words,
            vectors=observed.space.vectors(words),
        )

    def __len__(self) -> int:
        return len(self.before)


def _times(column: pl.Series) -> np.ndarray:
    """For one question this is many times quicker than having polars fill the nulls."""
    return column.to_numpy().view(np.int64)
