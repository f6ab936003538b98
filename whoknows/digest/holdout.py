"""The random share of questions that is routed late, to compare the others with."""

from datetime import datetime

import polars as pl
import xxhash

from whoknows.digest.limits import CLOCK_DRIFT


def is_drawn(question_id: str, share: float, seed: int) -> bool:
    return xxhash.xxh64_intdigest(question_id.encode(), seed) < share * 2**64


def ends() -> pl.Expr:
    """When a draw's delay is over."""
    return pl.col("at") + pl.duration(seconds=(86_400 * pl.col("days")).cast(pl.Int64))


def held_back(draws: pl.DataFrame, at: datetime) -> pl.Series:
    """The ids of the questions that are not to be routed yet."""
    return draws.filter("held_out", pl.col("at") <= at + CLOCK_DRIFT, ends() > at)["question_id"]


def undrawn(due: pl.DataFrame, draws: pl.DataFrame) -> dict[int, str]:
    """By row, the ids of the due questions that have been neither drawn nor sent."""
    never_sent = due.filter(pl.col("asked").list.len() == 0)
    new = never_sent.join(draws, left_on="id", right_on="question_id", how="anti")
    return dict(new.select("question", "id").rows())
