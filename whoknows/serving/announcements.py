"""Which threads are announcements, showcases or adverts, and so need no answer."""

import numpy as np
import polars as pl

from whoknows.history import History
from whoknows.text.tfidf import tfidf

NOTICE_BOARDS = (
    r"(?i)^\W*(announce(ments?)?|news|showcases?|show (and|&) tell|events|jobs?( board)?)\W*$"
)
CLEAR = 3  # a post's `telling` above this leaves little doubt, and so does one below its negative
# A community's own words are learnt only if it announces things often, and asks in so many words.
LEAST_ANNOUNCING = 0.02  # forums have 0.04 to 0.1, and sites that allow only questions 0.002
LEAST_ASKING = 0.75  # forums have 0.8 or more, and tickets 0.6
FEWEST_CLEAR = 30
SMOOTHING = 0.1
LEAST_WEIGHT = -1.5  # of `telling` and the words together
PLAINLY_ASKS = -6  # no words outweigh this


def announcements(
    questions: pl.DataFrame, telling: pl.Series, history: History, sample: slice
) -> pl.Series:
    """Those that are pinned, are in a category for notices, or read like those in `sample`."""
    is_notice = questions["category"].str.contains(NOTICE_BOARDS) | questions["pinned"]
    weights = telling.fill_null(PLAINLY_ASKS).to_numpy()
    reads_so = weights > CLEAR
    known = np.arange(len(weights))[sample]
    is_common = reads_so[known].sum() >= max(FEWEST_CLEAR, LEAST_ANNOUNCING * len(known))
    if is_common and (weights[known] < 0).mean() >= LEAST_ASKING:
        doubtful = np.flatnonzero(~reads_so & (weights > PLAINLY_ASKS))
        leaning = _leaning(history, known[weights[known] >= CLEAR], known[weights[known] <= -CLEAR])
        words = tfidf(history.questions.words[doubtful], history.idf)
        reads_so[doubtful] = weights[doubtful] + words @ leaning >= LEAST_WEIGHT
    return is_notice.fill_null(False) | pl.Series(reads_so)


def _leaning(history: History, announcing: np.ndarray, asking: np.ndarray) -> np.ndarray:
    """Naive Bayes: per word, the log of how much likelier it is in an announcement."""
    ours, theirs = (
        tfidf(history.questions.words[rows], history.idf).sum(axis=0) + SMOOTHING
        for rows in (announcing, asking)
    )
    return np.log(ours / ours.sum() / (theirs / theirs.sum()))
