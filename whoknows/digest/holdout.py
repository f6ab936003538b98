"""The random share of questions that is routed late, to compare the others with."""

from collections.abc import Callable
from datetime import datetime

import polars as pl
import xxhash

from whoknows.digest.limits import CLOCK_DRIFT, Limits
from whoknows.storage.asked import DRAWS


def is_drawn(question_id: str, share: float, seed: int) -> bool:
    return xxhash.xxh64_intdigest(question_id.encode(), seed) < share * 2**64


def ends() -> pl.Expr:
    """When a draw's delay is over."""
    return pl.col("at") + pl.duration(seconds=(86_400 * pl.col("days")).cast(pl.Int64))


def held_back(draws: pl.DataFrame, at: datetime) -> pl.Series:
    """The ids of the questions that are not to be routed yet."""
    return draws.filter("held_out", pl.col("at") <= at + CLOCK_DRIFT, ends() > at)["question_id"]


def assign_and_draw(
    pairs: pl.DataFrame,
    assign: Callable[[pl.DataFrame], pl.DataFrame],
    limits: Limits,
    earlier: pl.DataFrame,
    seed: int,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The plan, and the new `DRAWS`.

    A question is drawn when it is first about to be sent. Its own draw plays no part in that, so
    the two groups are alike. The room that one held out would have taken goes to other questions.
    """
    settings, rows = limits.settings, []
    never_sent = limits.due.filter(pl.col("asked").list.len() == 0, pl.lit(settings.holdout > 0))
    undrawn = dict(
        never_sent.join(earlier, left_on="id", right_on="question_id", how="anti")
        .select("question", "id")
        .rows()
    )
    while True:
        plan, held = assign(pairs), []
        for question in plan["question"]:
            if (id_ := undrawn.pop(question, None)) is not None:
                is_held = is_drawn(id_, settings.holdout, seed)
                rows.append((id_, limits.as_of, is_held, settings.holdout, settings.holdout_days))
                held += [question] * is_held
        if not held:
            return plan, pl.DataFrame(rows, DRAWS, orient="row")
        pairs = pairs.filter(~pl.col("question").is_in(held))
