"""Reading what a workspace in format 1 holds, to migrate it.

There an artifact is a folder `KEY/DIGEST/` of Parquet files, one for each array or frame.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import SCHEMAS
from whoknows.sources.batch import Batch
from whoknows.storage.files import checksum
from whoknows.storage.releases import Release
from whoknows.storage.workspace import Home

TABLES = "questions", "answers", "people", "votes"
ROWS_AT_ONCE = 20_000


def tables_with(home: Home, digest: str) -> Path | None:
    """The folder of the parsed tables with this digest, unless clean-up took it."""
    return next(filter(_is_whole, home.workspace.artifacts.root.glob(f"parse-*/{digest}")), None)


def latest_tables(home: Home) -> Path | None:
    """Those that the source was last seen to hold. A model that was held back has older ones."""
    records = []
    for kind in ("run", "refresh"):
        with suppress(OSError, ValueError, KeyError, TypeError, IndexError):
            record = json.loads((home.state / "runs" / f"{kind}.json").read_bytes())
            parsed = [name for name in record["artifacts"] if name.startswith("parse-")]
            records.append((record["ended"], parsed[-1].partition("/")[2]))
    return tables_with(home, max(records)[1]) if records else None


def batches_of(tables: Path, until: str | None = None) -> Iterator[Batch]:
    """With `until`, only the posts up to the end of that second."""
    for name in TABLES:
        rows = pl.scan_parquet(tables / f"{name}.parquet", glob=False)
        if until and "created" in SCHEMAS[name]:
            rows = rows.filter(pl.col("created").dt.truncate("1s") <= datetime.fromisoformat(until))
        for frame in rows.collect_batches(chunk_size=ROWS_AT_ONCE):
            yield Batch(**{name: frame})  # type: ignore[arg-type]


def recovered(home: Home, release: Release, bodies: bool) -> Batch | None:
    """The tables as far as a model itself holds them. A body is then its words, in no order."""
    folders = {
        role: home.workspace.artifacts.root / name for role, name in release.artifacts.items()
    }
    if not folders or not all(
        _is_whole(folders[role]) for role in ("catalogue", "history", "encoder")
    ):
        return None

    def read(role: str, name: str) -> pl.DataFrame:
        return pl.read_parquet(folders[role] / f"{name}.parquet", glob=False)

    terms = read("encoder", "vocabulary.terms").to_series()

    def counts(name: str) -> sparse.csr_array:
        arrays: list[Any] = [
            read("history", f"{name}.{part}")[:, 0].to_numpy()
            for part in ("data", "indices", "indptr")
        ]
        return sparse.csr_array(tuple(arrays), shape=(len(arrays[2]) - 1, len(terms)))

    def body(words: sparse.csr_array) -> pl.Series | None:
        return _spelt_out(words, terms) if bodies else None

    people, questions = read("catalogue", "people"), read("catalogue", "questions")
    answers = read("history", "answers").with_columns(
        id=pl.int_range(pl.len()).cast(pl.String),
        body=body(counts("answer_words")),
    )
    answers = answers.with_columns(
        question_id=questions["id"].gather(answers["question"]),
        author_id=people["id"].gather(answers["person"]),
    )
    # These were answered by someone whom the source does not name.
    nameless = (
        questions.filter(~pl.col("open"), ~pl.col("closed"))
        .join(answers, left_on="id", right_on="question_id", how="anti")
        .select("created", question_id="id", id="to-" + pl.col("id"))
    )
    accepted = answers.filter("accepted").select(id="question_id", accepted_answer_id="id")
    asked = questions.with_columns(
        body=body(counts("questions.words") - counts("questions.title_words"))
    )
    return Batch(
        questions=asked.join(accepted, on="id", how="left"),
        answers=pl.concat([answers, nameless], how="diagonal"),
        people=people,
        votes=read("history", "votes").rename({"answer": "post_id"}),
    )


def _spelt_out(words: sparse.csr_array, terms: pl.Series) -> pl.Series:
    """Each term as often as it was counted. Tags, which start with #, stand in their own column."""
    times = words.data.astype(int) * ~terms.str.starts_with("#").to_numpy()[words.indices]
    spelt = terms.gather(np.repeat(words.indices, times)).to_list()
    starts = np.append(0, times.cumsum())[words.indptr]
    return pl.Series(
        [" ".join(spelt[start:stop]) for start, stop in pairwise(starts)], dtype=pl.String
    )


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((folder / "manifest.json").read_bytes())["checksums"]
        return all(checksum(folder / name) == value for name, value in listed.items())
    return False
