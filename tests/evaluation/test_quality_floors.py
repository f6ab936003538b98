"""The papers' models on real communities. Each floor lies a little under what was measured."""

import polars as pl
import pytest

from tests.communities import encode, gather
from whoknows.evaluation import replay
from whoknows.evaluation.worker_auc import evaluate, first_graph, train
from whoknows.measures.splits import split_thirds
from whoknows.models.iglms.expertise import Iglms
from whoknows.settings import Settings
from whoknows.sources.files import read_files

SETTINGS = Settings()


def history_of(path):
    return encode(gather(read_files(path, SETTINGS.source)), SETTINGS)[0]


@pytest.fixture(scope="module")
def devops(real_data):
    return history_of(real_data / "devops-2020.7z")


def mrr(name, history):
    cut = replay.cut_of(history.questions.table["created"], SETTINGS)
    return (1 / replay.replay_model(name, history, cut, SETTINGS).replayed["rank"]).mean()


def test_iglms_and_its_baselines_know_who_knows_what(devops):
    split = split_thirds(devops, SETTINGS)
    models = train(devops, split, first_graph(devops, split, SETTINGS), SETTINGS).models
    models["published"] = Iglms.fit(split.training(devops), SETTINGS)
    rows = evaluate(devops, split, models, SETTINGS).filter(pl.col("variant").is_null())
    aucs = dict(rows.select("model", "value").rows())
    floors = {"iglms": 0.71, "published": 0.71, "reglms": 0.7, "lr": 0.7, "lda": 0.63}
    assert {name: aucs[name] for name in floors if aucs[name] < floors[name]} == {}
    assert aucs["iglms"] > max(aucs["reglms"], aucs["lr"], aucs["lda"])


@pytest.mark.parametrize(
    ("name", "floor"),
    [("iglms", 0.12), ("ql", 0.11), ("rm", 0.11), ("cbdm", 0.11), ("bm25", 0.115)],
)
def test_text_models_find_the_answerer(devops, name, floor):
    assert mrr(name, devops) > floor  # counting answers gives 0.05


def test_tuef_finds_the_answerer(real_data):
    assert mrr("tuef", history_of(real_data / "cardano-2021")) > 0.3
