"""Each replayed question's rank and top people, as a file for a researcher's own analysis."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.evaluation.replay import Ranks
from whoknows.history import History
from whoknows.report.document import as_csv
from whoknows.storage.files import write_atomically


def ranks_file(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise WhoknowsError(f"Give --ranks a name that ends in .parquet or .csv, not {name!r}.")
    return path


def write_ranks(
    path: Path, ranks: Mapping[str, Ranks], history: History, opted_out: np.ndarray
) -> None:
    """One row for each model, variant and question. Someone who has opted out is left blank."""
    ids = history.people.clone().scatter(np.flatnonzero(opted_out), None)

    def rows(model: str, variant: str | None, ranked: pl.DataFrame) -> pl.DataFrame:
        top = ranked["people"].arr.to_struct().struct.unnest()
        return pl.DataFrame(
            {
                "question_id": history.questions.table["id"].gather(ranked["question"]),
                "rank": ranked["rank"],
                **{f"top_{n}": ids.gather(rows.replace(-1, None)) for n, rows in enumerate(top, 1)},
            }
        ).select(
            pl.lit(model).alias("model"), pl.lit(variant, pl.String).alias("variant"), pl.all()
        )

    table = pl.concat(
        rows(model, variant, ranked)
        for model, one in ranks.items()
        for variant, ranked in one.by_variant().items()
    )
    if path.suffix.lower() == ".csv":
        write_atomically(path, as_csv(table))
    else:
        table.write_parquet(content := io.BytesIO())
        write_atomically(path, content.getvalue())
