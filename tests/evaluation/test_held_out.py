from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from whoknows.evaluation import held_out
from whoknows.evaluation.held_out import PROFILES, held_out_mrr
from whoknows.evaluation.held_out_peers import chance, with_peers
from whoknows.evaluation.held_out_sets import data_set, held_out_statistics, hold_out
from whoknows.models.retrieval.language import QueryLikelihood
from whoknows.models.retrieval.profiles import Profiles
from whoknows.settings import Settings

SET = Settings(retrieval={"smoothing": 100, "feedback_weight": 0.5, "cluster_weight": 0.1})
LABELS = ["model", "profile", "variant"]


@pytest.fixture(scope="module")
def small(history):
    return history.before(history.questions.table["created"][300])


@pytest.fixture(scope="module")
def holdout(small):
    return hold_out(data_set(small, 5), np.random.default_rng(0))


@pytest.fixture(scope="module")
def table(small):
    return held_out_mrr(small, 5, SET)


def value(table, model, profile=None, variant=None):
    return {row[:3]: row[3] for row in table.select(*LABELS, "value").rows()}[
        model, profile, variant
    ]


def test_no_held_out_question_reaches_any_profile(small, holdout, monkeypatch):
    profiled, build = [], Profiles.of.__func__

    def watch(cls, history, kind):
        profiles = build(cls, history, kind)
        ids = history.questions.table["id"].gather(profiles.entries["question"])
        profiled.append((kind, set(ids)))
        return profiles

    monkeypatch.setattr(Profiles, "of", classmethod(watch))
    held_out_mrr(small, 5, Settings())
    assert {kind for kind, _ in profiled} == set(PROFILES)
    assert all(ids and ids.isdisjoint(holdout.questions.table["id"]) for _, ids in profiled)


@pytest.mark.parametrize("profile", PROFILES)
def test_profiles_hold_no_word_of_a_held_out_thread(small, holdout, profile):
    held = small.questions.table["id"].is_in(holdout.questions.table["id"].implode()).to_numpy()
    marks = sparse.csr_array(np.column_stack([held, ~held]).astype(np.float32))
    marked = replace(
        small,
        questions=replace(small.questions, words=marks),
        answer_words=marks[small.answers["question"].to_numpy()],
    )
    training = hold_out(data_set(marked, 5), np.random.default_rng(0)).past
    from_held_out, from_others = Profiles.of(training, profile).counts().sum(axis=0)
    assert from_held_out == 0 and from_others > 0


def test_every_expert_has_a_test_question(holdout):
    assert holdout.answerers.sum(axis=0).min() >= 1
    assert len(holdout.questions) <= len(holdout.past.people)


def test_the_statistics_match_a_count(small, holdout):
    pairs = small.answers.unique(["question", "person"]).filter(pl.len().over("person") >= 5)
    [row] = held_out_statistics(small, 5, SET).to_dicts()
    assert (row["pairs"], row["experts"]) == (pairs.height, pairs["person"].n_unique())
    assert row["answerers_per_question"] == pairs.height / pairs["question"].n_unique()
    assert row["test_questions"] == len(holdout.questions)
    assert row["training_pairs"] == pairs.height - holdout.answerers.nnz


def test_mrr_is_that_of_the_best_ranked_answerer(table, holdout):
    scores = QueryLikelihood.fit(holdout.past, SET).score(holdout.questions)
    ranks = [
        np.mean(np.flatnonzero(np.sort(row)[::-1] == row[right > 0].max())) + 1
        for row, right in zip(scores, holdout.answerers.toarray(), strict=True)
    ]
    assert value(table, "ql", "all-q") == pytest.approx(np.mean(1 / np.array(ranks)))
    assert value(table, "ql", "all-q") > 2 * value(table, "random")


def test_leads_are_differences_and_peers_only_help(table):
    ql = value(table, "ql", "all-q")
    for rival, run in ("rm", ("rm", "all-q")), ("single-qa", ("ql", "single-qa")):
        lead = value(table, "ql", "all-q", f"lead over {rival}")
        assert lead == pytest.approx(ql - value(table, *run))
    assert value(table, "ql", "all-q", "clustered") > ql
    assert not table.select(LABELS).is_duplicated().any()


def test_a_set_that_cannot_be_filled_says_why(small, table):
    empty = held_out_mrr(small, 100, SET)
    assert empty.select(LABELS).equals(table.select(LABELS))
    for rows, figure in (empty, "value"), (held_out_statistics(small, 100, SET), "pairs"):
        assert rows[figure].is_null().all() and rows["note"].str.contains("D100 needs 5").all()


def test_without_answer_text_the_qa_profiles_hold_the_questions(small):
    mute = replace(small, answer_words=sparse.csr_array(small.answer_words.shape, dtype=np.float32))
    table = held_out_mrr(mute, 5, SET)
    assert value(table, "cbdm", "all-qa") == value(table, "cbdm", "all-q")
    assert (
        table.filter(variant="lead over all-qa")["note"].item() == "the source has no answer text"
    )


def test_a_large_set_is_sampled_and_says_so(small, monkeypatch):
    monkeypatch.setattr(held_out, "MOST_WORK", 1)
    monkeypatch.setattr(held_out, "SMALLEST_SAMPLE", 7)
    table = held_out_mrr(small, 5, SET)
    assert (table["cases"] == 7).all() and table["note"].str.contains("sample of 7 of").all()


def test_peers_share_the_answerers_subject(history, planted):
    holdout = hold_out(data_set(history, 5), np.random.default_rng(0))
    question, person = with_peers(holdout).nonzero()
    tags, people = (
        holdout.questions.table["tags"].gather(question),
        holdout.past.people.gather(person),
    )
    assert len(person) > 3 * holdout.answerers.nnz
    assert np.mean([planted.subject_of(p) in t for p, t in zip(people, tags, strict=True)]) > 0.6


def test_chance_is_the_mean_over_all_orders():
    relevant = np.tri(5)
    expected = [np.mean([1 / (o.index(1) + 1) for o in permutations(row)]) for row in relevant]
    np.testing.assert_allclose(chance(sparse.csr_array(relevant)), expected)
