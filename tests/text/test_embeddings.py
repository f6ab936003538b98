"""The default model, for real. It is fetched once, into the hub's usual cache."""

import shutil
import sys

import numpy as np
import polars as pl
import pytest

from whoknows.community import QUESTIONS, conform
from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.text import embeddings
from whoknows.text.embeddings import EXPORTS, ModelUnavailable, embed

MODEL = Settings().skills.embedding_model
TITLES = [
    "My sourdough loaf will not rise",
    "Why is the bread I bake so flat and dense?",
    "How do I patch a bicycle tyre?",
    "Mending a puncture in my bike's wheel",
]


def questions(titles):
    return conform(pl.DataFrame({"title": titles}, {"title": pl.String}), QUESTIONS)


@pytest.fixture(scope="module")
def embedded():
    try:
        return embed(questions(TITLES), MODEL)
    except ModelUnavailable as error:
        pytest.skip(f"the model hub cannot be reached: {error}")


def test_questions_that_share_no_word_but_a_subject_lie_close(embedded):
    cosines = embedded.vectors.astype(float) @ embedded.vectors.T
    assert np.diag(cosines) == pytest.approx(1, abs=0.002)
    assert min(cosines[0, 1], cosines[2, 3]) > 0.35 > cosines[:2, 2:].max()


def test_a_vector_depends_on_its_own_question_alone(embedded):
    others = embed(questions(["word " * 50_000, TITLES[2], "", "Почему 天 🍞"]), MODEL).vectors
    assert np.array_equal(others[1], embedded.vectors[2]) and np.isfinite(others).all()


def test_only_new_texts_are_embedded_again(embedded):
    marked = embeddings.Embeddings(MODEL, embedded.hashes, np.zeros_like(embedded.vectors))
    vectors = embed(questions(["Another question", TITLES[1]]), MODEL, marked).vectors
    assert vectors.any(axis=1).tolist() == [True, False]


def test_a_folder_serves_as_a_model_and_names_its_pooling(embedded, tmp_path):
    folders = [
        shutil.copytree(embeddings._from_hub(EXPORTS[MODEL]), tmp_path / name) for name in "ab"
    ]
    (folders[1] / "1_Pooling").mkdir()
    (folders[1] / embeddings.POOLING).write_text('{"pooling_mode_cls_token": true}')
    mean, first = (embed(questions(TITLES), str(folder)).vectors for folder in folders)
    assert np.array_equal(mean, embedded.vectors) and not np.allclose(first, mean, atol=0.01)


@pytest.mark.parametrize(
    ("files", "message"),
    [([], "no ONNX export"), (["tokenizer.json", "model.onnx"], "could not be loaded")],
)
def test_a_folder_without_a_working_model_is_named(tmp_path, files, message):
    for name in files:
        (tmp_path / name).write_text("damaged")
    with pytest.raises(WhoknowsError, match=message):
        embed(questions(TITLES), str(tmp_path))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(WhoknowsError, match=r"\.\[embeddings\]"):
        embed(questions(TITLES), "any")
