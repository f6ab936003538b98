"""From a source's batches to a community's tables, without holding their text in memory."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from whoknows.community import SCHEMAS, Kind, conform
from whoknows.errors import WhoknowsError
from whoknows.sources.batch import Batch
from whoknows.sources.frames import is_last
from whoknows.sources.posts import REPLACED
from whoknows.storage.cutting import Cut, Cutter
from whoknows.storage.tables import LEEWAY, Summary, Tables, scan_table

# The short columns that decide which rows stay. Only these are ever whole in memory.
KEYS = {
    "questions": ["id", "asker_id", "created"],
    "answers": ["id", "question_id", "author_id", "created"],
    "comments": ["id", "question_id", "author_id", "created"],
    "people": ["id"],
    "votes": ["post_id", "at"],
}
# On average. Smaller parts are rewritten sooner, and larger ones are read sooner.
ROWS_PER_PART = {
    "questions": 1024,
    "answers": 2048,
    "comments": 4096,
    "people": 8192,
    "votes": 8192,
}
EXAMPLES_SHOWN = 3
FUTURE = "dated in the future"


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
        mask = posts.select(stays.fill_null(False)).to_series()
        left_out = posts.filter(~mask)
        self.skipped[reason] += left_out.height
        self._name(reason, [f"id {id_}" for id_ in left_out["id"].head(EXAMPLES_SHOWN)])
        return posts.filter(mask) if left_out.height else posts

    def _name(self, reason: str, places: list[str]) -> None:
        if places:
            self.examples[reason] = [*self.examples.get(reason, ()), *places][:EXAMPLES_SHOWN]


def write_tables(
    batches: Iterable[Batch],
    folder: Path,
    earlier: Tables | None = None,
    replaced: Sequence[str] | None = None,
) -> Tables:
    """Store the rows that stay as parts in the folder. Those of `earlier` are not stored again.

    With `replaced`, the batches are only what changed: they follow the earlier rows, less those
    of the replaced threads.
    """
    remarks, known = _Remarks(), {name: _cuts(earlier, name) for name in SCHEMAS}
    base = known if replaced is not None else {name: [] for name in SCHEMAS}
    folder.mkdir(parents=True, exist_ok=True)
    # Which rows stay is known only at the end. Nearly all do, so most drafts become parts.
    with tempfile.TemporaryDirectory(prefix=".drafts-", dir=folder) as scratch:
        cutters = {
            name: Cutter(name, KEYS[name], ROWS_PER_PART[name], Path(scratch), known[name])
            for name in SCHEMAS
        }
        for batch in batches:
            remarks.add(batch)
            for name, cutter in cutters.items():
                if len(rows := getattr(batch, name)):
                    cutter.add(conform(rows, SCHEMAS[name]))
        drafts = {name: cutter.finish() for name, cutter in cutters.items()}
        kept = _kept_rows(_keys(base, replaced, drafts), remarks)
        summary = _summary(kept, remarks)
        cuts = {
            name: cutter.recut([base[name], drafts[name]], kept.pop(name)["row"].to_numpy())
            for name, cutter in cutters.items()
        }
        return Tables(
            summary,
            {name: [cut.part.moved_to(folder) for cut in cuts[name]] for name in SCHEMAS},
            {name: [cut.size for cut in cuts[name]] for name in SCHEMAS},
            next_due=min(remarks.future, default=None),
            fingerprints={name: [cut.fingerprint for cut in cuts[name]] for name in SCHEMAS},
        )


def _cuts(tables: Tables | None, name: str) -> list[Cut]:
    if not tables:
        return []
    return list(map(Cut, tables.parts[name], tables.sizes[name], tables.fingerprints[name]))


def _keys(
    base: dict[str, list[Cut]], replaced: Sequence[str] | None, drafts: dict[str, list[Cut]]
) -> dict[str, pl.LazyFrame]:
    """The keys of each table, with a `row` that counts through the base and then the drafts."""
    keys = {}
    for name in SCHEMAS:
        parts = [cut.part for cut in (*base[name], *drafts[name])]
        keys[name] = scan_table(name, parts).select(KEYS[name]).with_row_index("row")
    if not replaced:
        return keys
    is_old = {name: pl.col("row") < sum(cut.size for cut in base[name]) for name in SCHEMAS}
    is_replaced = pl.col("question_id").is_in(list(replaced))
    answers = keys["answers"].filter(is_old["answers"], is_replaced).select("id").collect()
    goes = dict.fromkeys(("answers", "comments"), is_replaced) | {
        "questions": pl.col("id").is_in(list(replaced)),
        "votes": pl.col("post_id").is_in(answers["id"].implode()),
        "people": pl.lit(False),
    }
    return {name: keys[name].filter(~(is_old[name] & goes[name])) for name in SCHEMAS}


def _kept_rows(keys: dict[str, pl.LazyFrame], remarks: _Remarks) -> dict[str, pl.DataFrame]:
    """The keys and row numbers of what stays in each table."""
    horizon = datetime.now(UTC) + LEEWAY

    def among(name: str, column: str, ids: pl.Series) -> pl.DataFrame:
        return keys[name].filter(pl.col(column).is_in(ids.implode())).collect(engine="streaming")

    def posts(name: str) -> pl.DataFrame:
        rows = keys[name].collect()
        rows = remarks.sift(rows, is_last(rows, "id"), REPLACED)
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
        "people": among("people", "id", owners.unique()).filter(pl.col("id").is_last_distinct()),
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
