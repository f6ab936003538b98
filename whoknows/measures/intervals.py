"""Means with bootstrap intervals, and the rows that protocols report them in."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from whoknows.work import blocks

RESAMPLES = 1000

RESULTS = pl.Schema(
    {
        "protocol": pl.String(),
        "model": pl.String(),
        "metric": pl.String(),
        "variant": pl.String(),  # an ablation or another measure; null on headline rows
        "subset": pl.String(),  # a group of people; null on headline rows
        "profile": pl.String(),
        "min_answers": pl.Int64(),
        "value": pl.Float64(),
        "low": pl.Float64(),
        "high": pl.Float64(),
        "cases": pl.Int64(),
        "note": pl.String(),  # why the value is null, or that the cases are a sample
    }
)


def estimate(cases: np.ndarray, seed: int) -> dict[str, Any]:
    """The mean of one figure per case, with its 95% interval: `value`, `low`, `high`, `cases`.

    For a paired interval, pass the differences between two models on the same cases.
    """
    count = len(cases)
    if count == 0:
        return {"value": None, "low": None, "high": None, "cases": 0}
    cases = np.asarray(cases, np.float64)
    draws = _draws(count, seed)
    means = [draws[block] @ cases / count for block in blocks(RESAMPLES, 1 + 200_000 // count)]
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975]).tolist()
    return {"value": float(cases.mean()), "low": low, "high": high, "cases": count}


@lru_cache(8)
def _draws(count: int, seed: int) -> np.ndarray:
    """Resamples × cases: how often each is drawn. Many figures share their cases."""
    generator, draws = np.random.default_rng(seed), np.empty((RESAMPLES, count), np.uint8)
    for resample in draws:
        resample[:] = np.bincount(generator.integers(count, size=count), minlength=count)
    return draws


def lead_over(rival: str) -> str:
    """The `variant` of a row that holds a model's paired lead over a rival."""
    return f"lead over {rival}"


def results(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A table of results. Columns that a row leaves out are null."""
    return pl.DataFrame(rows, schema=RESULTS)
