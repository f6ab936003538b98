"""Where the people who really answered stand in a model's rankings."""

import numpy as np
import polars as pl

from whoknows.asof.moments import NEVER, microseconds, moments_of
from whoknows.history import History, Questions
from whoknows.measures.ranks import best_ranks, take_best
from whoknows.models.candidates import Candidates
from whoknows.models.model import Model
from whoknows.work import blocks, in_threads

FEW_ANSWERS = 5  # a person with fewer earlier answers than this has few
TOP = 10
_BLOCK_CELLS = 16_000_000


def outcomes(
    model: Model, history: History, rows: np.ndarray, questions: Questions, label: str | None = None
) -> pl.DataFrame:
    """Rank `questions`, which are the history's `rows`, each from before its `known_at`.

    The candidates are all who had answered by then, but the asker. One row per question that a
    candidate answered: `question`; the best rank of those who did (`rank`), of one whose answer was
    accepted (`accepted_rank`) and of one who had few answers (`few_rank`), null if there is none;
    and the first ten `people`, padded with -1, with their `scores`.
    """
    answers = _candidates_answers(history, rows, questions)
    scored, place = np.unique(answers["place"], return_inverse=True)
    rows, questions, person = rows[scored], questions[scored], answers["person"].to_numpy()
    candidates = Candidates.as_of(history, questions)
    kinds = {"rank": True, "accepted_rank": answers["accepted"], "few_rank": answers["had_few"]}

    def rank(block: slice) -> pl.DataFrame:
        scores = candidates[block].mask(model.score(questions[block]))
        inside = (place >= block.start) & (place < block.stop)
        ranks = {}
        for name, kind in kinds.items():
            right = inside & np.asarray(kind)
            ranks[name] = _ranks(scores, place[right] - block.start, person[right])
        people, best = take_best(scores, TOP)
        return pl.DataFrame(
            {"question": rows[block], **ranks, "people": people, "scores": best}, nan_to_null=True
        )

    parts = blocks(len(rows), block_size(len(history.people))) or [slice(0, 0)]
    return pl.concat(in_threads(rank, parts, label))


def scored_rows(history: History, rows: np.ndarray, questions: Questions) -> np.ndarray:
    """Those of `rows` that `outcomes` ranks."""
    return rows[np.unique(_candidates_answers(history, rows, questions)["place"])]


def _candidates_answers(history: History, rows: np.ndarray, questions: Questions) -> pl.DataFrame:
    """Their answers, with each question's `place` in `rows`, and whether the person `had_few`."""
    places = pl.DataFrame({"question": rows.astype(np.int32)}).with_row_index("place")
    answers = history.answers.join(places, on="question")
    place, person = answers["place"].to_numpy(), answers["person"].to_numpy()
    known_at = moments_of(questions)[place]
    had_few = _nth_answer_times(history, FEW_ANSWERS)[person] >= known_at
    fair = Candidates.as_of(history, questions).include(place, person)
    return answers.with_columns(had_few=had_few).filter(fair)


def block_size(people: int) -> int:
    """How many questions to score against everyone at once."""
    return int(np.clip(_BLOCK_CELLS // max(1, people), 16, 256))


def reciprocal(ranks: pl.Series) -> np.ndarray:
    """The reciprocal rank of each question that has a rank."""
    return 1 / ranks.drop_nulls().to_numpy()


def _ranks(scores: np.ndarray, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
    judged, places = np.unique(rows, return_inverse=True)
    relevant = np.zeros((len(judged), scores.shape[1]), bool)
    relevant[places, people] = True
    ranks = np.full(len(scores), np.nan)
    ranks[judged] = best_ranks(scores[judged], relevant)
    return ranks


def _nth_answer_times(history: History, nth: int) -> np.ndarray:
    """When each person gave their nth answer, or the end of time."""
    answers = history.answers.filter(pl.int_range(pl.len()).over("person") == nth - 1)
    times = np.full(len(history.people), NEVER)
    times[answers["person"].to_numpy()] = microseconds(answers["created"])
    return times
