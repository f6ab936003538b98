"""A community's tables on disk: written from a stream of batches, and read back in order."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from whoknows.community import SCHEMAS, Community, Kind, conform
from whoknows.errors import WhoknowsError
from whoknows.sources.batch import Batch
from whoknows.sources.posts import REPLACED
from whoknows.sources.spill import Spill

# The short columns that decide which rows stay. Only these are ever whole in memory.
KEYS = {
    "questions": ["id", "asker_id", "created"],
    "answers": ["id", "question_id", "author_id", "created"],
    "comments": ["id", "question_id", "author_id", "created"],
}
EXAMPLES_SHOWN = 3
IS_LATEST = pl.col("id").is_last_distinct()


@dataclass(frozen=True)
class Summary:
    """What a source holds, in plain JSON values."""

    questions: int
    answers: int
    answerers: int
    comments: int
    kind: Kind
    first: str  # the times of the oldest and the newest post
    last: str
    skipped: dict[str, int]  # rows left out, by reason
    examples: dict[str, list[str]]  # the first few of those, by line or id
    notes: list[str]


def write_tables(batches: Iterable[Batch], folder: Path) -> Summary:
    """Leave one Parquet file per table in the folder, with the rows in the order they came."""
    skipped: Counter[str] = Counter()
    notes: dict[str, None] = {}
    examples: dict[str, list[str]] = {}
    kind: Kind = "forum"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".spill-", dir=folder) as scratch:
        spills = {name: Spill(Path(scratch, name), schema) for name, schema in SCHEMAS.items()}
        for batch in batches:
            skipped.update(batch.skipped)
            kind = batch.kind or kind
            for reason, places in batch.examples.items():
                examples[reason] = [*examples.get(reason, ()), *places][:EXAMPLES_SHOWN]
            notes.update(dict.fromkeys(batch.notes))
            for name, spill in spills.items():
                spill.append(conform(getattr(batch, name), SCHEMAS[name]))
        kept = _kept_rows(spills, skipped)
        if kept["questions"].is_empty():
            raise _no_questions(skipped)
        for name, spill in spills.items():
            _write(spill, kept[name]["row"], folder / f"{name}.parquet")
    times = pl.concat([kept["questions"]["created"], kept["answers"]["created"]]).drop_nulls()
    first, last = times.sort()[[0, -1]]
    return Summary(
        questions=len(kept["questions"]),
        answers=len(kept["answers"]),
        answerers=kept["answers"]["author_id"].drop_nulls().n_unique(),
        comments=len(kept["comments"]),
        kind=kind,
        first=first.isoformat(timespec="seconds"),
        last=last.isoformat(timespec="seconds"),
        skipped=dict(sorted((+skipped).items())),
        examples=examples,
        notes=list(notes),
    )


def read_tables(folder: Path, bodies: bool = True) -> Community:
    """The community that `write_tables` left. Without `bodies` they are null, and never read."""

    def read(name: str, *order: str) -> pl.DataFrame:
        columns = [column for column in SCHEMAS[name] if bodies or column != "body"]
        frame = pl.read_parquet(folder / f"{name}.parquet", columns=columns, glob=False)
        return conform(frame.sort(order), SCHEMAS[name])

    return Community(
        questions=read("questions", "created", "id"),
        answers=read("answers", "created", "id"),
        people=read("people", "id"),
        votes=read("votes", "at", "post_id", "kind"),
        comments=read("comments", "created", "id"),
    )


def _kept_rows(spills: dict[str, Spill], skipped: Counter[str]) -> dict[str, pl.DataFrame]:
    """The keys and row numbers of what stays in each table. Posts that go are counted."""

    def among(name: str, column: str, ids: pl.Series) -> pl.DataFrame:
        rows = spills[name].scan().select(column).with_row_index("row")
        return rows.filter(pl.col(column).is_in(ids.implode())).collect(engine="streaming")

    def latest(name: str) -> pl.DataFrame:
        rows = spills[name].scan().select(KEYS[name]).with_row_index("row").collect()
        kept = rows.filter(IS_LATEST)
        skipped[REPLACED] += len(rows) - len(kept)
        return kept

    questions, all_answers = latest("questions"), latest("answers")
    answers = all_answers.filter(pl.col("question_id").is_in(questions["id"].implode()))
    skipped["answer without its question"] += len(all_answers) - len(answers)
    comments = latest("comments").filter(pl.col("question_id").is_in(questions["id"].implode()))
    owners = pl.concat(
        [questions["asker_id"], answers["author_id"], comments["author_id"]]
    ).unique()
    return {
        "questions": questions,
        "answers": answers,
        "comments": comments,
        "people": among("people", "id", owners).filter(IS_LATEST),
        "votes": among("votes", "post_id", answers["id"]),
    }


def _write(spill: Spill, rows: pl.Series, path: Path) -> None:
    kept = spill.scan().with_row_index("row").filter(pl.col("row").is_in(rows.implode()))
    kept.drop("row").sink_parquet(path, compression_level=1, statistics=False, row_group_size=8192)


def _no_questions(skipped: Counter[str]) -> WhoknowsError:
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in (+skipped).most_common())
    return WhoknowsError(
        f"The source holds no question{f' (rows left out: {reasons})' if reasons else ''}. "
        "Give one with both the questions and their answers, and check a URL's tag or category."
    )
