"""Sentence embeddings of questions. They need the optional extra `embeddings`."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.text.markup import plain_text
from whoknows.work import blocks, progress

LONGEST_TEXT = 4000  # characters; small models read only the first few hundred words
QUESTIONS_AT_ONCE = 2048


def embed(questions: pl.DataFrame, model: str) -> np.ndarray:
    """Questions × dimensions, each row of length 1. `model` is a hub name or a folder."""
    encoder = _load(model)
    parts = [
        encoder.encode(_texts(questions[rows]), normalize_embeddings=True, show_progress_bar=False)
        for rows in progress(blocks(questions.height, QUESTIONS_AT_ONCE), "Embedding questions")
    ]
    width = encoder.encode([""], show_progress_bar=False).shape[1] if not parts else 0
    return np.concatenate(parts or [np.empty((0, width))], dtype=np.float32)


def _texts(questions: pl.DataFrame) -> list[str]:
    """Tags come before the body, which the model may cut short."""
    body = plain_text(questions["body"]).str.slice(0, LONGEST_TEXT)
    parts = pl.col("title"), pl.col("tags").list.join(", "), pl.lit(body)
    text = pl.concat_str(parts, separator="\n", ignore_nulls=True)
    return questions.select(text).to_series().to_list()


@cache
def _load(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise WhoknowsError(
            "Skills from embeddings need sentence-transformers. Install it with "
            "`pip install '.[embeddings]'` in the checkout, or take them out of skills.parts."
        ) from None
    try:
        return SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise WhoknowsError(
            f"The embedding model {model!r} could not be loaded: {str(error).splitlines()[0]} "
            "Set skills.embedding_model to a model on the hub or to a folder that holds one."
        ) from error
