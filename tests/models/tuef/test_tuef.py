from dataclasses import replace

import networkx
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from whoknows.errors import TooLittleHistory
from whoknows.models.tuef.layers import betweenness, tag_groups
from whoknows.models.tuef.model import UNLISTED, Tuef
from whoknows.models.tuef.shortlist import FEATURES, Shortlister
from whoknows.settings import Settings

SETTINGS = Settings(tuef={"min_answers": 2})


def until(history, row):
    return history.before(history.questions.table["created"][row])


@pytest.fixture(scope="module")
def past(history):
    return until(history, 400)


@pytest.fixture(scope="module")
def model(past):
    return Tuef.fit(past, SETTINGS)


def test_known_at_equals_observing_only_the_earlier_posts(history, model):
    rows = np.array([900, 401, 650])
    replayed = model.observe(history).score(history.questions[rows].known_at(pl.col("created")))
    for scores, row in zip(replayed, rows.tolist(), strict=True):
        [expected] = model.observe(until(history, row)).score(history.questions[row : row + 1])
        np.testing.assert_array_equal(scores[: len(expected)], expected)


def test_undated_marks_and_scores_are_ignored(past, model):
    turned = past.answers.with_columns(-pl.col("score"), ~pl.col("accepted"))
    assert Tuef.fit(replace(past, answers=turned), SETTINGS).trees == model.trees


@pytest.mark.parametrize("dated", [True, False])
def test_wins_are_dated_accepted_answers_or_else_all(history, past, dated):
    accepted = past.answers[past.votes.filter(kind="accepted")["answer"].unique().to_numpy()]
    expected = np.bincount((accepted if dated else past.answers)["person"], minlength=96)
    shortlister = Shortlister.fit(past if dated else replace(past, votes=past.votes[:0]), 0)
    [(shortlist, _)] = shortlister.shortlists(history.questions[400:401])
    wins = shortlist.features[:, FEATURES.index("wins")]
    assert wins.any() and wins.tolist() == expected[shortlist.people].tolist()


def test_only_experts_are_ranked_by_the_trees(history, past, model):
    listed = (model.score(history.questions[400:450]) > UNLISTED / 2).any(axis=0)
    accepted = past.answers[past.votes.filter(kind="accepted")["answer"].to_numpy()]
    wins = np.bincount(accepted["person"], minlength=len(listed))
    assert wins[listed].min() == 2 and (wins < 2).any()


def test_it_works_without_tags(history, planted):
    table = history.questions.table.with_columns(pl.col("tags").list.head(0))
    bare = replace(history, questions=replace(history.questions, table=table))
    model = Tuef.fit(until(bare, 400), SETTINGS)
    best = history.people.gather(model.score(bare.questions[400:450]).argmax(axis=1))
    tags = history.questions.table["tags"][400:450]
    assert np.mean([planted.subject_of(p) in t for p, t in zip(best, tags, strict=True)]) > 0.6


def test_too_little_history_is_named(history, past):
    with pytest.raises(TooLittleHistory, match="It needs 10"):
        Tuef.fit(until(history, 10), Settings())
    with pytest.raises(TooLittleHistory, match="min_answers at 5000"):
        Tuef.fit(past, Settings(tuef={"min_answers": 5000}))


def test_tags_that_meet_share_a_group():
    tagged = np.kron(np.eye(3), np.ones((5, 3))).astype(np.float32)
    groups = tag_groups(sparse.csr_array(tagged), seed=0)
    assert sorted(groups.tolil().rows) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]


def test_betweenness_is_that_of_networkx():
    lengths = sparse.triu(sparse.random_array((30, 30), density=0.3, rng=0), 1)
    _, previous = csgraph.dijkstra(lengths.tocsr(), directed=False, return_predecessors=True)
    graph = networkx.from_scipy_sparse_array(lengths)
    expected = networkx.betweenness_centrality(graph, normalized=False, weight="weight")
    assert (betweenness(previous) / 2).tolist() == list(expected.values())
