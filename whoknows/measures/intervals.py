"""Means with bootstrap intervals, and the rows that protocols report them in."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from whoknows.work import blocks

RESAMPLES = 1000
FEWEST_COUNTED = 5  # with fewer cases below the line, many resamples would divide by zero
_CELLS_IN_CACHE = 100_000
_UNKNOWN = {"value": None, "low": None, "high": None}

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
    if len(cases) == 0:
        return _UNKNOWN | {"cases": 0}
    cases = np.asarray(cases, np.float64)
    return _with_interval(cases.mean(), _resampled_sums(cases, seed) / len(cases), len(cases))


def estimate_ratio(above: np.ndarray, below: np.ndarray, seed: int) -> dict[str, Any]:
    """Like `estimate`, for the ratio of two sums over the same cases. `below` holds counts."""
    if np.count_nonzero(below) < FEWEST_COUNTED:
        return _UNKNOWN | {"cases": len(below)}
    both = np.column_stack([above, below]).astype(np.float64)
    tops, bottoms = _resampled_sums(both, seed).T
    return _with_interval(above.sum() / below.sum(), tops / bottoms.clip(1), len(below))


def _with_interval(value: float, resampled: np.ndarray, cases: int) -> dict[str, Any]:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return {"value": float(value), "low": low, "high": high, "cases": cases}


def _resampled_sums(cases: np.ndarray, seed: int) -> np.ndarray:
    draws, at_once = _draws(len(cases), seed), 1 + _CELLS_IN_CACHE // len(cases)
    return np.concatenate([draws[block] @ cases for block in blocks(RESAMPLES, at_once)])


@lru_cache(16)
def _draws(count: int, seed: int) -> np.ndarray:
    """Resamples × cases: how often each is drawn. Many figures share their cases."""
    generator, draws = np.random.default_rng(seed), np.empty((RESAMPLES, count), np.uint8)
    for resample in draws:
        resample[:] = np.bincount(generator.integers(count, size=count), minlength=count)
    return draws


def lead_over(rival: str, variant: str | None = None) -> str:
    """The `variant` of a row that holds a model's paired lead over a rival, under a variant."""
    return f"{variant}, lead over {rival}" if variant else f"lead over {rival}"


def results(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A table of results. Columns that a row leaves out are null."""
    return pl.DataFrame(rows, schema=RESULTS)
