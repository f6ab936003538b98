"""Sentence embeddings of questions. They need the optional extra `embeddings`."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from whoknows.errors import WhoknowsError
from whoknows.text.markup import plain_text
from whoknows.work import blocks, in_threads

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reports to its maker otherwise

MOST_TOKENS = 128  # time grows with them, and 256 gave no better AUC
LONGEST_TEXT = 12 * MOST_TOKENS  # characters; more would be cut off anyway
QUESTIONS_AT_ONCE = 32

TOKENISER, POOLING = "tokenizer.json", "1_Pooling/config.json"
NETWORKS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"  # the quickest first
# Where the hub keeps a model's 8-bit export under another name.
EXPORTS = {
    "sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2",
    "all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2",
}


class ModelUnavailable(WhoknowsError):
    """The model is neither a folder, nor in the hub's local cache, nor to be had from the hub."""


@dataclass(frozen=True)
class Embeddings:
    model: str  # a hub name or a folder
    hashes: np.ndarray  # of each question's text
    vectors: np.ndarray  # questions × dimensions, float16; each row has length 1


def embed(questions: pl.DataFrame, model: str, earlier: Embeddings | None = None) -> Embeddings:
    """A text that the same model embedded earlier keeps its vector, as embedding is slow."""
    encoder, texts = _load(model), texts_of(questions)
    # The seed keeps vectors of texts that were cut elsewhere from being taken for these.
    hashes = np.array([xxh3_64_intdigest(text.encode(), MOST_TOKENS) for text in texts], np.uint64)
    vectors = np.empty((len(texts), encoder.encode([""]).shape[1]), np.float16)
    rows = np.full(len(texts), -1)
    if earlier and earlier.model == model:
        known = dict(zip(earlier.hashes.tolist(), range(len(earlier.hashes)), strict=True))
        rows[:] = [known.get(hash_, -1) for hash_ in hashes.tolist()]
        vectors[rows >= 0] = earlier.vectors[rows[rows >= 0]]
    new = np.flatnonzero(rows < 0)

    def fill(some: slice) -> None:
        vectors[new[some]] = encoder.encode(texts.gather(new[some]).to_list())

    in_threads(fill, blocks(len(new), QUESTIONS_AT_ONCE), "Embedding questions")
    return Embeddings(model, hashes, vectors)


def texts_of(questions: pl.DataFrame) -> pl.Series:
    """Tags come before the body, which the model may cut short."""
    body = plain_text(questions["body"]).str.slice(0, LONGEST_TEXT)
    parts = pl.col("title"), pl.col("tags").list.join(", "), pl.lit(body)
    text = pl.concat_str(parts, separator="\n", ignore_nulls=True)
    return questions.select(text).to_series()


class _SentenceEncoder:
    """A transformer in ONNX form, with its tokeniser and pooling."""

    def __init__(self, folder: Path, network: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # our threads each take whole texts
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [one.name for one in self._session.get_inputs()]
        tokeniser = Tokenizer.from_file(folder / TOKENISER)
        tokeniser.padding, tokeniser.truncation = None, Truncation(MOST_TOKENS)
        self._tokeniser = tokeniser.compile()
        pooling = json.loads((folder / POOLING).read_text()) if (folder / POOLING).exists() else {}
        self._pooled = slice(1 if pooling.get("pooling_mode_cls_token") else None)

    def encode(self, texts: list[str]) -> np.ndarray:
        """One at a time: an 8-bit network scales by its batch, which would change the vectors."""
        return np.array([self._vector(text) for text in texts])

    def _vector(self, text: str) -> np.ndarray:
        ids = np.array([self._tokeniser.encode(text).ids], np.int64)
        ones = np.ones_like(ids)
        inputs = {"input_ids": ids, "attention_mask": ones, "token_type_ids": ones - 1}
        tokens = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        vector = tokens[self._pooled].mean(axis=0)
        return vector / np.linalg.norm(vector)


@cache
def _load(model: str) -> _SentenceEncoder:
    try:
        folder = Path(model) if Path(model).is_dir() else _from_hub(EXPORTS.get(model, model))
        if network := _network_in(folder):
            return _SentenceEncoder(folder, network)
    except ImportError:
        raise WhoknowsError(
            "Skills from embeddings need onnxruntime. Install it with "
            "`pip install '.[embeddings]'` in the checkout, or take them out of skills.parts."
        ) from None
    except WhoknowsError:
        raise
    except Exception as error:  # these libraries share no narrower class
        raise WhoknowsError(
            f"The embedding model {model!r} could not be loaded: {str(error).splitlines()[0]} "
            "Set skills.embedding_model to a model on the hub or to a folder that holds one."
        ) from error
    raise WhoknowsError(
        f"The embedding model {model!r} has no ONNX export: it needs {TOKENISER}, and one of "
        f"{', '.join(NETWORKS)}. Set skills.embedding_model to a model or a folder with those."
    )


def _network_in(folder: Path) -> Path | None:
    networks = (folder / name for name in NETWORKS if (folder / name).exists())
    return next(networks, None) if (folder / TOKENISER).exists() else None


def _from_hub(repository: str) -> Path:
    """The folder that holds the model's files. Once they are there, the hub is not asked again."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    cached = try_to_load_from_cache(repository, TOKENISER)
    if isinstance(cached, str) and _network_in(Path(cached).parent):
        return Path(cached).parent
    try:
        folder = Path(hf_hub_download(repository, TOKENISER)).parent
    except (OSError, EntryNotFoundError) as error:
        raise ModelUnavailable(
            f"The embedding model {repository!r} could not be fetched: "
            f"{str(error).splitlines()[0]} Check the network, or set skills.embedding_model to "
            "another model on the hub or to a folder that holds one."
        ) from error
    for name in (POOLING, *NETWORKS):
        with suppress(EntryNotFoundError):
            hf_hub_download(repository, name)
        if _network_in(folder):
            break
    return folder
