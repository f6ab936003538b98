"""The latest good read of a community's source, which decides what may be shown and sent.

It also knows the community by a sample of its questions, whatever its file is called.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl
import xxhash

from whoknows.errors import WhoknowsError
from whoknows.storage.artifacts import Artifact
from whoknows.storage.parts import Damaged
from whoknows.storage.tables import Tables
from whoknows.storage.workspace import Home, Workspace, read_json, write_json

SAMPLE = 400  # enough to tell a share to within a twentieth
SHARED = 0.5  # two reads are of one community if this much of either is in the other


@dataclass(frozen=True)
class Read:
    source: str  # its path or URL
    tables: str  # their artifact's name
    data: dict[str, Any]  # their summary
    withdrawals: int  # how many reads have lacked something that the one before them held
    sample: list[tuple[str, int, int]]  # of questions: id, time and a hash of the title

    def shares_with(self, tables: Tables) -> tuple[float, float]:
        """The share of this read's questions that the tables hold, and the other way round."""
        ids, times, _ = zip(*self.sample, strict=True)
        near = _questions(tables).filter(pl.col("id").is_in(ids) | pl.col("time").is_in(times))
        # An export may number its rows afresh, or be read in another time zone, but not both.
        marks = {(key, hash_) for *keys, hash_ in _marks(near.collect()) for key in keys}
        found = sum((id_, hash_) in marks or (at, hash_) in marks for id_, at, hash_ in self.sample)
        kept = found / len(self.sample)
        return kept, kept * self.data["questions"] / tables.summary.questions


def latest_read(home: Home) -> Read | None:
    path = home.latest_read_file
    return read_json(path, lambda stored: Read(**stored)) if path.exists() else None


def home_reading(workspace: Workspace, source: str) -> Home | None:
    """The one community that was last read from this source."""
    homes = [home for home, read in _reads(workspace).items() if read.source == source]
    return homes[0] if len(homes) == 1 else None


def home_continued(tables: Tables, likeliest: Home, or_another: bool) -> Home:
    """The community whose history these tables continue, or `likeliest` if that one is new."""
    own = latest_read(likeliest)
    if own and max(own.shares_with(tables)) >= SHARED:
        return likeliest
    others = _reads(likeliest.workspace) if or_another else {}
    shares = {home: read.shares_with(tables) for home, read in others.items()}
    related = [home for home, both in shares.items() if max(both) >= SHARED]
    if len(related) == 1 and shares[related[0]][0] >= SHARED:
        return related[0]
    if related:
        raise WhoknowsError(
            f"This source shares its questions with {' and '.join(h.name for h in related)}. Say "
            "with --community NAME which community it continues, or give it a new name."
        )
    if own:
        raise WhoknowsError(
            f"This source does not continue the history of {likeliest.name}, which was read from "
            f"{own.source}: few of their questions are the same. Give it a name of its own with "
            "--community NAME. If it really replaces that history, add --force publish to `run`."
        )
    return likeliest


def record_read(home: Home, source: str, artifact: Artifact) -> None:
    """From now on, nothing that these tables lack is shown. The caller holds the turn to read."""
    old, tables = latest_read(home), artifact.load(Tables)
    if old and (old.source, old.tables) == (source, artifact.name):
        return
    withdrawals = old.withdrawals + _withdraws(home, old, tables) if old else 0
    every = -(-tables.summary.questions // SAMPLE)
    sample = _marks(_questions(tables).gather_every(every).collect())
    new = Read(source, artifact.name, asdict(tables.summary), withdrawals, sample)
    write_json(home.latest_read_file, vars(new))


def _withdraws(home: Home, old: Read, tables: Tables) -> bool:
    earlier = home.workspace.artifacts.named(old.tables)
    earlier.touch()  # a reader may still be opening it
    try:
        return tables.withdraws_from(earlier.load(Tables))
    except Damaged:
        return True


def _reads(workspace: Workspace) -> dict[Home, Read]:
    reads = {}
    for home in workspace.homes():
        with suppress(WhoknowsError):  # one community's damaged file stops no other
            if read := latest_read(home):
                reads[home] = read
    return reads


def _questions(tables: Tables) -> pl.LazyFrame:
    """A question with no title is known by who asked it, and when."""
    time = pl.col("created").dt.epoch("s")
    untitled = pl.concat_str("id", "asker_id", time, separator=" ", ignore_nulls=True)
    title = pl.coalesce(pl.col("title").replace("", None), untitled)
    return tables.scan("questions").select("id", time=time, title=title)


def _marks(questions: pl.DataFrame) -> list[tuple[str, int, int]]:
    return [(id_, at, xxhash.xxh32_intdigest(text.encode())) for id_, at, text in questions.rows()]
