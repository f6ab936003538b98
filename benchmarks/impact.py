"""Whether the intervals of `whoknows impact` are true, on replayed real history.

Nobody in the past saw a digest, so there the true effect is zero. Answers are then planted.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.digest_replay import Replay
from benchmarks.digests import PERIODS
from benchmarks.harness import Row, table
from whoknows.digest.effect import Effect, effect_of
from whoknows.digest.holdout import is_drawn
from whoknows.history import rows_of
from whoknows.serving.catalogue import Catalogue
from whoknows.settings import Settings
from whoknows.settings.digest import DigestSettings
from whoknows.storage.asked import DRAWS

SHARE, DELAY = 0.2, DigestSettings().holdout_days
SEEDS = 1000
LIFT = 0.2  # of the routed questions, the share that gets a planted answer


def trial(catalogue: Catalogue, due: pl.DataFrame, lift: float, seed: int) -> tuple[Effect, float]:
    """What `impact` reports for one seed, and the truth. `due` has `question_id` and `at`."""
    held_out = pl.Series([is_drawn(id_, SHARE, seed) for id_ in due["question_id"]])
    draws = due.with_columns(held_out=held_out, share=SHARE, days=DELAY).cast(DRAWS)
    helped = draws.filter(np.random.default_rng(seed).random(draws.height) < lift)

    def answering(questions: pl.DataFrame) -> Catalogue:
        planted = questions.select(
            question=pl.Series(rows_of(questions["question_id"], catalogue.texts["id"])),
            created=pl.col("at") + timedelta(days=DELAY / 2),
        ).with_columns(role=pl.lit("answer", catalogue.replies.schema["role"]))
        return replace(catalogue, replies=pl.concat([catalogue.replies, planted], how="diagonal"))

    all_routed = draws.with_columns(held_out=False)
    with_help, without = (effect_of(one, all_routed) for one in (answering(helped), catalogue))
    effect = effect_of(answering(helped.filter(held_out=False)), draws)
    return effect, with_help.routed.share - without.routed.share


def trials(site: str, catalogue: Catalogue, due: pl.DataFrame) -> Iterator[Row]:
    for lift in (0, LIFT):
        effects, truths = zip(*(trial(catalogue, due, lift, n) for n in range(SEEDS)), strict=True)
        value, low, high = np.array([(e.difference, e.low, e.high) for e in effects], float).T
        covered = np.mean((low <= truths) & (truths <= high))
        yield Row(
            f"{site}, {due.height:,} questions, true effect {100 * np.mean(truths):.1f} points",
            f"{covered:.1%} of intervals cover it; mean estimate {100 * value.mean():+.1f}; "
            f"{np.mean(low > 0):.0%} say that digests help",
            "about 95% cover it",
            bool(0.93 <= covered <= 0.98),
        )


def measure() -> list[Row]:
    """The questions, and the moment of each draw, are those of hourly digests with a holdout."""
    rows = []
    for name, (days, _) in PERIODS.items():
        replay, settings = Replay.of(name), Settings(digest={"holdout": SHARE})
        _, draws = replay.run(replay.cut, days, timedelta(hours=1), settings)
        known = replay.as_of(replay.cut + timedelta(days=days + DELAY))
        rows += trials(name.partition("-")[0], known, draws.select("question_id", "at"))
    return rows


if __name__ == "__main__":
    print(table(measure()))
