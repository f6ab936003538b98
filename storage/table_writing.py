"""From a source's batches to a community's tables, without holding their text in memory."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.community import SCHEMAS, Kind, conform
from whoknows.errors import WhoknowsError
from whoknows.sources.batch import Batch
from whoknows.sources.posts import REPLACED
from whoknows.sources.spill import Spill
from whoknows.storage.parts import Part
from whoknows.storage.tables import LEEWAY, Summary, Tables, as_stored, scan_table

# The short columns that decide which rows stay. Only these are ever whole in memory.
KEYS = {
    "questions": ["id", "asker_id", "created"],
    "answers": ["id", "question_id", "author_id", "created"],
    "comments": ["id", "question_id", "author_id", "created"],
    "people": ["id"],
    "votes": ["post_id", "at"],
}
# A part ends at a row whose id hashes to a multiple of this, so it has this many rows on average.
# A new, edited or deleted post then changes its own part and no other.
ROWS_PER_PART = {
    "questions": 1024,
    "answers": 2048,
    "comments": 4096,
    "people": 8192,
    "votes": 8192,
}
EXAMPLES_SHOWN = 3
FUTURE = "dated in the future"
IS_LATEST = pl.col("id").is_last_distinct()


@dataclass
class _Remarks:
    """What the batches say besides their rows."""

    kind: Kind = "forum"
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    future: list[datetime] = field(default_factory=list)

    def add(self, batch: Batch) -> None:
        self.kind = batch.kind or self.kind
        self.skipped.update(batch.skipped)
        self.notes.update(dict.fromkeys(batch.notes))
        for reason, places in batch.examples.items():
            self._name(reason, places)

    def sift(self, posts: pl.DataFrame, stays: pl.Expr, reason: str) -> pl.DataFrame:
        """The posts that stay. The others are counted, and the first few are named."""
        left_out = posts.filter(~stays.fill_null(False))
        self.skipped[reason] += left_out.height
        self._name(reason, [f"id {id_}" for id_ in left_out["id"].head(EXAMPLES_SHOWN)])
        return posts.filter(stays) if left_out.height else posts

    def _name(self, reason: str, places: list[str]) -> None:
        if places:
            self.examples[reason] = [*self.examples.get(reason, ()), *places][:EXAMPLES_SHOWN]


def write_tables(
    batches: Iterable[Batch], folder: Path, base: Tables | None = None, replaced: Sequence[str] = ()
) -> Tables:
    """Store the rows that stay as parts in the folder.

    They follow those of `base`, less the `replaced` threads. Its other parts are not rewritten.
    """
    remarks = _Remarks()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".spill-", dir=folder) as scratch:
        spills = {name: Spill(Path(scratch, name), schema) for name, schema in SCHEMAS.items()}
        for batch in batches:
            remarks.add(batch)
            for name, spill in spills.items():
                spill.append(conform(getattr(batch, name), SCHEMAS[name]))
        kept = _kept_rows(_keys(spills, base, replaced), remarks)
        summary, written = _summary(kept, remarks), {}
        for name, spill in spills.items():
            stored = zip(base.parts[name], base.sizes[name], strict=True) if base else ()
            writer = _PartWriter(name, folder, kept.pop(name)["row"].to_numpy())
            written[name] = writer.write(list(stored), spill)
    parts = {name: [part for part, _ in pairs] for name, pairs in written.items()}
    sizes = {name: [size for _, size in pairs] for name, pairs in written.items()}
    return Tables(summary, parts, sizes, min(remarks.future, default=None))


def _keys(
    spills: dict[str, Spill], base: Tables | None, replaced: Sequence[str]
) -> dict[str, pl.LazyFrame]:
    """The keys of each table, with a `row` that counts through the base and then the new rows."""
    if not base:
        return {
            name: spill.scan().select(KEYS[name]).with_row_index("row")
            for name, spill in spills.items()
        }
    is_replaced = pl.col("question_id").is_in(list(replaced))
    answers = base.scan("answers").filter(is_replaced).select("id").collect().to_series()
    goes = dict.fromkeys(("answers", "comments"), is_replaced) | {
        "questions": pl.col("id").is_in(list(replaced)),
        "votes": pl.col("post_id").is_in(answers.implode()),
        "people": pl.lit(False),
    }
    return {
        name: pl.concat(
            [
                base.scan(name).select(KEYS[name]).with_row_index("row").filter(~goes[name]),
                spill.scan().select(KEYS[name]).with_row_index("row", sum(base.sizes[name])),
            ]
        )
        for name, spill in spills.items()
    }


def _kept_rows(keys: dict[str, pl.LazyFrame], remarks: _Remarks) -> dict[str, pl.DataFrame]:
    """The keys and row numbers of what stays in each table."""
    horizon = datetime.now(UTC) + LEEWAY

    def among(name: str, column: str, ids: pl.Series) -> pl.DataFrame:
        return keys[name].filter(pl.col(column).is_in(ids.implode())).collect(engine="streaming")

    def posts(name: str) -> pl.DataFrame:
        rows = remarks.sift(keys[name].collect(), IS_LATEST, REPLACED)
        remarks.future += rows.filter(pl.col("created") > horizon)["created"].to_list()
        return remarks.sift(rows, pl.col("created") <= horizon, FUTURE)

    questions = posts("questions")
    has_question = pl.col("question_id").is_in(questions["id"].implode())
    answers = remarks.sift(posts("answers"), has_question, "answer without its question")
    comments = posts("comments").filter(has_question)
    owners = pl.concat([questions["asker_id"], answers["author_id"], comments["author_id"]])
    return {
        "questions": questions,
        "answers": answers,
        "comments": comments,
        "people": among("people", "id", owners.unique()).filter(IS_LATEST),
        "votes": among("votes", "post_id", answers["id"]).filter(pl.col("at") <= horizon),
    }


def _summary(kept: dict[str, pl.DataFrame], remarks: _Remarks) -> Summary:
    skipped = +remarks.skipped
    if kept["questions"].is_empty():
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common())
        raise WhoknowsError(
            f"The source holds no question{f' (rows left out: {reasons})' if reasons else ''}. "
            "Give one with both the questions and their answers, and check a URL's tag or category."
        )
    times = pl.concat([kept["questions"]["created"], kept["answers"]["created"]]).to_frame()
    first, last = times.select(first=pl.min("created"), last=pl.max("created")).row(0)
    if FUTURE in skipped:
        named = ", ".join(remarks.examples[FUTURE])
        remarks.notes[f"Posts {FUTURE} are left out: {skipped[FUTURE]:,} ({named})."] = None
    return Summary(
        questions=len(kept["questions"]),
        answers=len(kept["answers"]),
        answerers=kept["answers"]["author_id"].drop_nulls().n_unique(),
        comments=len(kept["comments"]),
        kind=remarks.kind,
        first=first.isoformat(timespec="seconds"),
        last=last.isoformat(timespec="seconds"),
        skipped=dict(sorted(skipped.items())),
        examples=remarks.examples,
        notes=list(remarks.notes),
    )


class _PartWriter:
    """Cuts one table into parts. `kept` numbers the rows that stay, in rising order."""

    def __init__(self, name: str, folder: Path, kept: np.ndarray) -> None:
        self._name, self._folder, self._kept = name, folder, kept
        self._seen = 0
        self._waiting: list[pl.DataFrame] = []
        self._written: list[tuple[Part, int]] = []

    def write(
        self, stored: list[tuple[Part, int]], new: Iterable[pl.DataFrame]
    ) -> list[tuple[Part, int]]:
        """The parts and their sizes. The last stored part is not yet full, so it is reopened."""
        for number, (part, size) in enumerate(stored, 1):
            rows = self._next(size)
            if len(rows) == size and not self._waiting and number < len(stored):
                self._written.append((part, size))
            else:
                self._add(scan_table(self._name, [part]).collect()[rows])
        for frame in new:
            rows = self._next(frame.height)
            self._add(as_stored(self._name, frame if len(rows) == frame.height else frame[rows]))
        self._end_part()
        return self._written

    def _next(self, count: int) -> np.ndarray:
        """Which of the next so many rows stay."""
        start, self._seen = self._seen, self._seen + count
        bounds = np.array([start, self._seen], self._kept.dtype)
        return self._kept[slice(*np.searchsorted(self._kept, bounds))] - start

    def _add(self, frame: pl.DataFrame) -> None:
        hashes = frame.select(pl.struct(KEYS[self._name]).hash()).to_series()
        start = 0
        for end in (hashes % ROWS_PER_PART[self._name] == 0).arg_true() + 1:
            self._waiting.append(frame[start:end])
            self._end_part()
            start = end
        if start < frame.height:
            self._waiting.append(frame[start:])

    def _end_part(self) -> None:
        if self._waiting:
            rows, self._waiting = pl.concat(self._waiting), []
            self._written.append(
                (Part.of_frame(rows, self._folder, compression_level=1), len(rows))
            )
