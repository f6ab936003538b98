"""Bug triage on the Firefox set, as TriagerX cuts it.

The router is fitted to the training file and ranks its people for each test bug. It learns nothing
from the test file.
"""

import io
import lzma

import numpy as np
import polars as pl

from benchmarks.harness import Row, real, table
from benchmarks.routing_quality import SETTINGS, community_of
from tests.communities import encode
from whoknows.community import QUESTIONS, conform
from whoknows.history import rows_of
from whoknows.measures.intervals import estimate
from whoknows.measures.ranks import best_ranks
from whoknows.models.router.model import Router

TARGETS = {1: 0.33, 5: 0.67, 10: 0.79}


def measure() -> list[Row]:
    history, encoder = encode(community_of("firefox-triage/train-tickets.jsonl.xz"), SETTINGS)
    router = Router.fit(history, SETTINGS)
    bugs = pl.read_ndjson(
        io.BytesIO(lzma.decompress(real("firefox-triage/test.jsonl.xz").read_bytes()))
    )
    bugs = bugs.with_columns(pl.col("created").str.to_datetime(time_zone="UTC"))
    scores = router.score(encoder.encode(conform(bugs, QUESTIONS)))
    fixers = rows_of(bugs["fixed_by"], history.people)
    ranks = best_ranks(scores, np.arange(len(history.people)) == fixers[:, None])
    rows = []
    for depth, target in TARGETS.items():
        share = estimate(ranks <= depth, SETTINGS.seed)
        measured = "{value:.3f} ({low:.3f} to {high:.3f}), {cases:,} bugs".format(**share)
        what = f"The fixer is among the first {depth}"
        rows.append(Row(what, measured, f"at least {target}", share["value"] >= target))
    return rows


if __name__ == "__main__":
    print(table(measure()))
