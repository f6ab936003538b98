from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from whoknows.models.baselines.competition import Hits, PageRank, competition_graph
from whoknows.settings import Settings


def test_the_graph_matches_a_loop_over_threads(history):
    people = history.people.to_list()
    expected = np.zeros((len(people), len(people)))
    for (question,), answers in history.answers.group_by("question"):
        merit = {}
        for person, *own in answers.select("person", "accepted", "score").rows():
            merit[person] = max(own, merit.get(person, own))
        asker = history.questions.table["asker_id"][question]
        for winner in merit:
            if asker in people and asker != people[winner]:
                expected[people.index(asker), winner] += 1
            for loser in merit:
                expected[loser, winner] += merit[loser] < merit[winner]
    assert expected.any()
    np.testing.assert_array_equal(competition_graph(history).toarray(), expected)


def test_standings_match_linear_algebra():
    graph = np.random.default_rng(0).poisson(0.7, (9, 9)).astype(float)
    graph[3] = 0  # someone who never lost
    steps = np.where(graph.any(axis=1, keepdims=True), graph, 1)
    steps /= steps.sum(axis=1, keepdims=True)
    pagerank = np.linalg.solve(np.eye(9) - 0.85 * steps.T, np.full(9, 0.15 / 9))
    authority = np.abs(np.linalg.svd(graph).Vh[0])
    graph = sparse.csr_array(graph)
    np.testing.assert_allclose(PageRank.of(graph), pagerank, rtol=1e-5)
    np.testing.assert_allclose(Hits.of(graph), authority / authority.sum(), rtol=1e-5)


@pytest.mark.parametrize("kind", [PageRank, Hits])
def test_only_dated_votes_count(history, kind):
    standing = kind.fit(history, Settings()).standing
    turned = history.answers.with_columns(-pl.col("score"), ~pl.col("accepted"))
    undated, unvoted = replace(history, answers=turned), replace(history, votes=history.votes[:0])
    np.testing.assert_array_equal(kind.fit(undated, Settings()).standing, standing)
    assert not np.allclose(kind.fit(unvoted, Settings()).standing, standing)


def test_people_keep_their_standing_by_id_and_newcomers_have_none(history):
    early = history.before(history.questions.table["created"][50])
    model = PageRank.fit(early, Settings())
    [scores] = model.observe(replace(history, people=history.people.reverse())).score(
        history.questions[:1]
    )
    newcomers = len(history.people) - len(early.people)
    assert newcomers and scores.tolist() == [0] * newcomers + model.standing[::-1].tolist()
