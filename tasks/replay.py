"""The `replay` protocol."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.evaluation import replay as protocol
from whoknows.evaluation.replay import Ranks
from whoknows.history import History
from whoknows.settings import Settings
from whoknows.storage.tables import Tables
from whoknows.tasks.stage import rows, stage

READS = ("replay", "seed")


@dataclass(frozen=True)
class LeftOut:
    note: str


@stage(lambda moment: f"questions from {moment:%Y-%m-%d} on are replayed", reads=("replay",))
def cut(tables: Tables, *, settings: Settings) -> datetime:
    """Picks the moment before which everything is fitted."""
    return protocol.cut_of(tables.scan("questions").select("created").collect()[:, 0], settings)


@stage(lambda r: getattr(r, "note", None) or f"{len(r.replayed):,} questions ranked", reads=READS)
def replay_model(
    model: str, history: History, moment: datetime, *, settings: Settings
) -> Ranks | LeftOut:
    """Fits a model before the cut, and ranks the people for each later question."""
    try:
        return protocol.replay_model(model, history, moment, settings)
    except TooLittleHistory as reason:
        return LeftOut(f"{model} is left out of the replay. {reason}")


@stage(rows, reads=READS)
def replay(
    history: History,
    moment: datetime,
    models: list[str],
    ranks: list[Ranks | LeftOut],
    *,
    settings: Settings,
) -> pl.DataFrame:
    """Sums the ranks up as figures with intervals."""
    ranked = {
        model: one for model, one in zip(models, ranks, strict=True) if isinstance(one, Ranks)
    }
    return protocol.summarise(history, moment, ranked, settings)
