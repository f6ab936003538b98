"""The router, its replay, and what serving needs."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from whoknows.errors import TooLittleHistory
from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    import polars as pl

    from whoknows.evaluation.replay import Ranks
    from whoknows.models.model import Model
    from whoknows.serving.catalogue import Catalogue


@dataclass(frozen=True)
class LeftOut:
    note: str


@stage(version=1, reads=("replay",))
def cut(tables: Artifact, *, settings: Settings) -> datetime:
    from whoknows.evaluation.replay import cut_of

    return cut_of(tables.community(bodies=False).questions["created"], settings)


@stage(version=1, reads=("replay", "seed"))
def replay_model(
    model: str, history: Artifact, moment: Artifact, *, settings: Settings
) -> "Ranks | LeftOut":
    from whoknows.evaluation import replay

    try:
        return replay.replay_model(model, history.load(), moment.load(), settings)
    except TooLittleHistory as reason:
        return LeftOut(f"{model} is left out of the replay. {reason}")


@stage(version=1, reads=("replay", "seed"))
def replay(
    history: Artifact, moment: Artifact, ranks: dict[str, Artifact], *, settings: Settings
) -> "pl.DataFrame":
    from whoknows.evaluation.replay import summarise

    outcomes = {model: artifact.load() for model, artifact in ranks.items() if not artifact.note()}
    return summarise(history.load(), moment.load(), outcomes, settings)


@stage(version=1, reads=("seed",))
def fit(model: str, history: Artifact, *, settings: Settings) -> "Model":
    from whoknows.models.registry import model_class

    return model_class(model).fit(history.load(), settings)


@stage(version=1)
def observe(model: Artifact, history: Artifact) -> "Model":
    return model.load().observe(history.load())


@stage(version=1)
def catalogue(tables: Artifact, history: Artifact, encoder: Artifact) -> "Catalogue":
    from whoknows.serving.catalogue import build_catalogue

    return build_catalogue(tables.community(), history.load(), encoder.load())
