"""The experiments of the study."""

from typing import TYPE_CHECKING

from whoknows.settings import Settings
from whoknows.storage.artifacts import Artifact
from whoknows.tasks.expertise import FITTING
from whoknows.tasks.stage import stage

if TYPE_CHECKING:
    import polars as pl


@stage(version=1, reads=(*FITTING, "skills"))
def xie(
    experiment: str, history: Artifact, thirds: Artifact, trained: Artifact, *, settings: Settings
) -> "pl.DataFrame":
    from whoknows.evaluation.xie import STUDY
    from whoknows.evaluation.xie_bench import Bench

    return STUDY[experiment](Bench(history.load(), thirds.load(), trained.load(), settings))


@stage(version=1, reads=("retrieval", "seed"))
def liu(indexed: Artifact, min_answers: int, *, settings: Settings) -> "dict[str, pl.DataFrame]":
    from whoknows.evaluation.held_out import held_out_mrr
    from whoknows.evaluation.held_out_sets import held_out_statistics

    arguments = indexed.load(), min_answers, settings
    return {"sets": held_out_statistics(*arguments), "held_out": held_out_mrr(*arguments)}


@stage(version=1, reads=("replay", "seed"))
def signals(history: Artifact, moment: Artifact, *, settings: Settings) -> "pl.DataFrame":
    from whoknows.evaluation.replay import signal_worth

    return signal_worth(history.load(), moment.load(), settings)
