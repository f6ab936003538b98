from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tests.communities import encode
from whoknows.evaluation.worker_auc import evaluate, first_graph, train
from whoknows.evaluation.xie import STUDY
from whoknows.evaluation.xie_setup import Setup
from whoknows.measures.splits import split_thirds
from whoknows.models.iglms.expertise import Iglms
from whoknows.models.iglms.training_set import TrainingSet
from whoknows.settings import Settings
from whoknows.text.tfidf import tfidf

SETTINGS = Settings()


def trained_on(history, split, settings=SETTINGS):
    return train(history, split, first_graph(history, split, settings), settings)


@pytest.fixture(scope="module")
def split(history):
    return split_thirds(history, SETTINGS)


@pytest.fixture(scope="module")
def trained(history, split):
    return trained_on(history, split)


def test_every_model_finds_the_planted_experts_and_leads_are_paired(history, split, trained):
    results = evaluate(history, split, trained.models, SETTINGS)
    aucs = dict(results.filter(pl.col("variant").is_null()).select("model", "value").rows())
    assert list(aucs) == ["iglms", "glms", "reglms", "lr", "lda"]
    assert min(aucs.values()) > 0.7
    lead = results.filter(variant="lead over lda")["value"].item()
    assert lead == pytest.approx(aucs["iglms"] - aucs["lda"])


def test_any_model_can_be_judged_by_its_scores(history, split, trained):
    lr = trained.models["lr"]
    models = {"lr": lr, "opaque": SimpleNamespace(score=lr.score)}
    known, opaque = evaluate(history, split, models, SETTINGS)["value"]
    assert opaque == pytest.approx(known, abs=1e-3)


def test_shuffled_texts_leave_chance(history, split):
    order = np.random.default_rng(5).permutation(len(history.questions))
    mixed = replace(history, questions=history.questions[order])
    results = evaluate(mixed, split, trained_on(mixed, split).models, SETTINGS)
    assert results["value"][0] == pytest.approx(0.5, abs=0.07)


def test_no_test_answer_shapes_a_model_or_a_choice(history, split, trained):
    blind = trained_on(
        history.with_answers(~np.isin(history.answers["question"], split.test)), split
    )
    assert blind.chosen == trained.chosen
    for name, model in trained.models.items():
        assert np.array_equal(blind.models[name].expertise, model.expertise)


def test_given_settings_are_kept(history, split):
    given = {"strength": 3.0, "rounds": 2, "imputed": 7, "imputed_value": 0.5, "ridge": 0.3}
    assert given.items() <= trained_on(history, split, Settings(iglms=given)).chosen.items()


def test_the_published_fit_names_experts_in_a_questions_subject(history, planted):
    model = Iglms.fit(history, SETTINGS)
    best = model.people.gather(model.score(history.questions).argmax(axis=1))
    tags = history.questions.table["tags"].to_list()
    right = [planted.subject_of(person) in own for person, own in zip(best, tags, strict=True)]
    assert np.mean(right) > 0.8


def test_a_newcomer_gets_a_middling_score_and_others_keep_theirs(history, trained):
    model, questions = trained.models["iglms"], history.questions[:50]
    people = pl.concat([pl.Series("id", ["new"]), history.people.reverse()])
    scores = model.observe(replace(history, people=people)).score(questions)
    assert np.array_equal(scores[:, :0:-1], model.score(questions))
    assert 0.2 < (scores[:, 1:].mean(axis=0) < scores[0, 0]).mean() < 0.8


@pytest.mark.parametrize(
    "name", [name for name in STUDY if not name.startswith(("data", "ans", "as_printed"))]
)
def test_each_experiment_gives_aucs_within_their_intervals(history, split, trained, name):
    rows = STUDY[name](Setup(history, split, trained, SETTINGS)).drop_nulls("value")
    assert rows.select(pl.col("value").is_between("low", "high").all()).item()
    assert rows.filter(metric="auc", part="test")["value"].max() > 0.7


def test_as_printed_is_what_the_papers_settings_give(community, history, split, trained):
    printed = Settings(
        lda={"topics": 16},
        skills={"parts": ["topics"], "roots": False},
        graph={"unit_rows": False, "answer_words": False},
        iglms={
            "centre": False,
            "shrinkage": 0,
            "smoothing": 1e-4,
            "responses": "score",
            "rounds": 3,
        },
    )
    theirs = encode(community, printed)[0]
    expected = evaluate(theirs, split, trained_on(theirs, split, printed).models, printed)["value"]
    rows = STUDY["as_printed"](Setup(history, split, trained, SETTINGS))
    assert rows.filter(experiment="worker_auc")["value"].to_list() == pytest.approx(expected)
    assert expected[0] != evaluate(history, split, trained.models, SETTINGS)["value"][0]


def test_past_the_budget_a_sample_of_people_takes_part_and_says_so(history, monkeypatch):
    monkeypatch.setattr("whoknows.measures.splits.MOST_PEOPLE", 30)
    split = split_thirds(history, SETTINGS)
    [row, *_] = evaluate(history, split, trained_on(history, split).models, SETTINGS).to_dicts()
    assert row["cases"] <= 30 and f"30 of the {split.eligible} people" in row["note"]


def test_the_studys_counts_agree(history, split, trained):
    table, by_question, by_person = (
        STUDY[name](Setup(history, split, trained, SETTINGS))
        for name in ("data_set", "answers_per_question", "answers_per_person")
    )
    assert by_question["answers"].dot(by_question["questions"]) == history.answered().nnz
    active = by_person.filter(pl.col("answers") >= 2)
    assert table["workers"].item() == active["people"].sum() >= table["components"].item()
    assert table["responses"].item() == active["answers"].dot(active["people"])


def test_the_lda_baseline_is_the_papers_sum_of_topic_shares(history, split, trained, encoder):
    shares = history.questions.skills.of_topics(roots=False)[:]
    assert shares == pytest.approx(
        encoder.skills.topics.mixtures(history.questions.words), abs=0.01
    )
    training = split.training(history).answered()
    known = np.flatnonzero(training.sum(axis=0))
    expected = shares[:20] @ (training.T @ shares)[known].T
    assert trained.models["lda"].score(history.questions[:20])[:, known] == pytest.approx(
        expected, rel=1e-4
    )


def test_a_profile_holds_the_persons_own_answers_unless_told_not_to(history):
    whole, bare = (
        TrainingSet.of(history, Settings(graph={"answer_words": on})).profiles()
        for on in (True, False)
    )
    theirs = np.flatnonzero(history.answers["person"] == 3)
    expected = tfidf(history.answer_words[theirs], history.idf).sum(axis=0)
    assert expected.any() and (whole - bare).toarray()[3] == pytest.approx(expected, abs=1e-4)
