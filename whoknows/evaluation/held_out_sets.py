"""The data sets of Liu, Croft and Koll: D2 to D100, each with one question held out per expert."""

from dataclasses import replace

import numpy as np
import polars as pl

from whoknows.errors import TooLittleHistory
from whoknows.history import History
from whoknows.models.candidates import Candidates
from whoknows.models.retrieval.holdout import Holdout
from whoknows.settings import Settings

MIN_ANSWERS = (2, 5, 20, 50, 100)
FEWEST_EXPERTS = 5

STATISTICS = pl.Schema(
    {
        "min_answers": pl.Int64(),
        "pairs": pl.Int64(),
        "experts": pl.Int64(),
        "questions_per_expert": pl.Float64(),
        "answerers_per_question": pl.Float64(),
        "test_questions": pl.Int64(),
        "query_length": pl.Float64(),
        "training_pairs": pl.Int64(),
        "note": pl.String(),
    }
)


def held_out_statistics(history: History, min_answers: int, settings: Settings) -> pl.DataFrame:
    """One row of the paper's Table 1, with the columns of `STATISTICS`.

    A pair is a question and an expert who answered it. `query_length` is the mean count of
    vocabulary words in a test question. If the set cannot be filled, `note` says why and all
    the figures are null.
    """
    try:
        experts = data_set(history, min_answers)
        test = hold_out(experts, np.random.default_rng(settings.seed))
    except TooLittleHistory as reason:
        return pl.DataFrame([{"min_answers": min_answers, "note": str(reason)}], STATISTICS)
    pairs = experts.answered().nnz
    row = {
        "min_answers": min_answers,
        "pairs": pairs,
        "experts": len(experts.people),
        "questions_per_expert": pairs / len(experts.people),
        "answerers_per_question": pairs / experts.answers["question"].n_unique(),
        "test_questions": len(test.questions),
        "query_length": float(test.questions.words.sum()) / len(test.questions),
        "training_pairs": test.past.answered().nnz,
    }
    return pl.DataFrame([row], STATISTICS)


def data_set(history: History, min_answers: int) -> History:
    """The history with only the experts, who answered `min_answers` questions or more."""
    is_expert = history.answered().sum(axis=0) >= min_answers
    if is_expert.sum() < FEWEST_EXPERTS:
        raise TooLittleHistory(
            f"D{min_answers} needs {FEWEST_EXPERTS} people who answered {min_answers} questions "
            f"or more, and this community has {is_expert.sum()}."
        )
    kept = history.with_answers(is_expert[history.answers["person"].to_numpy()])
    renumbered = (pl.col("person").rank("dense") - 1).cast(pl.Int32)
    answers = kept.answers.with_columns(renumbered)
    people, handles = history.people.filter(is_expert), history.handles.filter(is_expert)
    return replace(kept, answers=answers, people=people, handles=handles)


def hold_out(history: History, generator: np.random.Generator, each: int = 1) -> Holdout:
    """Draw `each` questions per person, and take every answer to them out of the history.

    Nobody draws their only question, nor a second one beyond a tenth of theirs.
    """
    answered = history.answered()
    question, person = answered.tocoo().coords
    pairs = pl.DataFrame({"question": question, "person": person})
    drawn = pairs[generator.permutation(pairs.height)].filter(
        pl.len().over("person") > 1,
        (pl.int_range(pl.len()) < (pl.len() // 10).clip(1, each)).over("person"),
    )
    rows = np.unique(drawn["question"])
    training = history.with_answers(~np.isin(history.answers["question"].to_numpy(), rows))
    everyone = Candidates(askers=np.full(len(rows), -1))
    return Holdout(training, training, history.questions[rows], answered[rows], everyone)
