"""One suite for every model in the registry, on the planted community."""

import json

import numpy as np
import polars as pl
import pytest

from whoknows.community import QUESTIONS, conform
from whoknows.evaluation.worker_auc import evaluate
from whoknows.measures.splits import split_thirds
from whoknows.models.registry import MODELS, code_and_settings_of, model_class
from whoknows.settings import Settings
from whoknows.storage import codec

BLIND_TO_TEXT = {"most-answers", "recent", "pagerank", "hits"}
FITTED, NOW = 900, 1100


@pytest.fixture(scope="module", params=MODELS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def moment(history):
    return lambda row: history.questions.table["created"][row]


@pytest.fixture(scope="module")
def fitted(name, history, moment):
    return model_class(name).fit(history.before(moment(FITTED)), Settings())


@pytest.fixture(scope="module")
def model(fitted, history, moment):
    return fitted.observe(history.before(moment(NOW)))


@pytest.fixture(scope="module")
def later(history):
    return history.questions[NOW:]


def test_it_scores_everyone_it_has_observed(model, later, history, moment):
    scores = model.score(later)
    assert scores.shape == (len(later), len(history.before(moment(NOW)).people))
    assert np.isfinite(scores).all() and np.ptp(scores) > 0


def test_it_finds_the_planted_experts(name, model, later, history, planted):
    if name in BLIND_TO_TEXT:
        pytest.skip("it ranks people the same for every question")
    scores = model.score(later)
    best = history.people.gather(scores.argmax(axis=1))
    right = [
        planted.subject_of(p) in tags for p, tags in zip(best, later.table["tags"], strict=True)
    ]
    assert np.mean(right) > 0.7  # chance is one in eight


def test_a_question_scores_the_same_alone_as_in_a_batch(model, later):
    alone = np.concatenate([model.score(later[row : row + 1]) for row in range(8)])
    np.testing.assert_array_equal(alone, model.score(later)[:8])


def test_it_ignores_what_came_after_known_at(fitted, model, later, history, moment):
    expected = model.score(later)
    replayed = fitted.observe(history).score(later.known_at(moment(NOW)))
    np.testing.assert_allclose(replayed[:, : expected.shape[1]], expected, rtol=1e-4, atol=1e-5)


def test_it_copes_with_a_question_that_has_nothing_known(model, encoder):
    bare = conform(pl.DataFrame({"title": ["", "zzyzx"], "tags": [None, ["new"]]}), QUESTIONS)
    assert np.isfinite(model.score(encoder.encode(bare))).all()


def test_it_comes_back_from_storage_unchanged(model, later, tmp_path):
    stored = codec.read(json.loads(json.dumps(codec.write(model, tmp_path))), tmp_path, type(model))
    np.testing.assert_array_equal(stored.score(later), model.score(later))


def test_it_reads_only_the_settings_that_its_cache_key_covers(name, history, moment):
    read = set()

    class Watched(Settings):
        def __getattribute__(self, field):
            if field in Settings.model_fields:
                read.add(field)
            return super().__getattribute__(field)

    model_class(name).fit(history.before(moment(500)), Watched())
    assert read <= {"seed", *code_and_settings_of(name)[1:]}


def test_worker_auc_can_judge_it(name, history):
    split = split_thirds(history, Settings())
    trained = model_class(name).fit(split.training(history), Settings())
    [auc] = evaluate(history, split, {name: trained}, Settings())["value"]
    assert auc == pytest.approx(0.5, abs=0.01) if name in BLIND_TO_TEXT else auc > 0.65
