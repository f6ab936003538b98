"""Sentence embeddings of questions. They need the optional extra `embeddings`."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from whoknows.errors import WhoknowsError
from whoknows.text.markup import plain_text
from whoknows.work import blocks, progress

LONGEST_TEXT = 4000  # characters; small models read only the first few hundred words
QUESTIONS_AT_ONCE = 512


@dataclass(frozen=True)
class Embeddings:
    model: str  # a hub name or a folder
    hashes: np.ndarray  # of each question's text
    vectors: np.ndarray  # questions × dimensions, each row of length 1


def embed(questions: pl.DataFrame, model: str, earlier: Embeddings | None = None) -> Embeddings:
    """A text that the same model embedded earlier keeps its vector, as embedding is slow."""
    encoder, texts = _load(model), _texts(questions)
    hashes = np.array([xxh3_64_intdigest(text.encode()) for text in texts], np.uint64)
    if not earlier or earlier.model != model:
        width = encoder.encode([""], show_progress_bar=False).shape[1]
        earlier = Embeddings(model, hashes[:0], np.empty((0, width), np.float32))
    known = dict(zip(earlier.hashes.tolist(), range(len(earlier.hashes)), strict=True))
    rows = np.array([known.get(hash_, -1) for hash_ in hashes.tolist()], int)
    vectors = np.empty((len(texts), earlier.vectors.shape[1]), np.float32)
    vectors[rows >= 0], new = earlier.vectors[rows[rows >= 0]], np.flatnonzero(rows < 0)
    for some in progress(blocks(len(new), QUESTIONS_AT_ONCE), "Embedding questions"):
        batch = [texts[row] for row in new[some]]
        vectors[new[some]] = encoder.encode(
            batch, normalize_embeddings=True, show_progress_bar=False
        )
    return Embeddings(model, hashes, vectors)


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
