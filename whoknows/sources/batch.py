"""What every source yields."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from whoknows.community import ANSWERS, COMMENTS, PEOPLE, QUESTIONS, VOTES, Kind
from whoknows.sources.reading import Reading


@dataclass(frozen=True)
class Batch:
    """Some rows of the community tables, in any order. A later row replaces one with its id."""

    questions: pl.DataFrame = field(default_factory=QUESTIONS.to_frame)
    answers: pl.DataFrame = field(default_factory=ANSWERS.to_frame)
    people: pl.DataFrame = field(default_factory=PEOPLE.to_frame)
    votes: pl.DataFrame = field(default_factory=VOTES.to_frame)
    comments: pl.DataFrame = field(default_factory=COMMENTS.to_frame)
    skipped: Counter[str] = field(default_factory=Counter)  # rows left out, by reason
    examples: dict[str, list[str]] = field(default_factory=dict)  # the first few: `line 7`, `id 12`
    kind: Kind | None = None  # a source that never says is a forum
    notes: tuple[str, ...] = ()  # what the user should know about the source
    reading: Reading | None = None  # how its files were understood
