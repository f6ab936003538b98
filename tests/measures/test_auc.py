import numpy as np
import pytest
from scipy import sparse

from whoknows.measures import auc
from whoknows.measures.auc import Cases


@pytest.mark.parametrize("most", [(100, 100), (5, 12)])
def test_both_ways_match_a_count_of_pairs_with_ties(most, monkeypatch):
    monkeypatch.setattr(auc, "SCORES_AT_ONCE", 70)
    generator = np.random.default_rng(0)
    answered = generator.random((60, 12)) < 0.15
    skills = generator.integers(3, size=(60, 2)).astype(np.float32)
    expertise = generator.integers(-1, 2, size=(2, 12)).astype(np.float32)
    scores, held_out = skills @ expertise, np.arange(20, 60)
    cases = Cases.of(sparse.csr_array(answered * 1.0), np.arange(1, 12), held_out, most, seed=0)

    expected = []
    for person in cases.people:
        own = [scores[row, person] for row in held_out if answered[row, person]]
        others = [scores[row, person] for row in cases.negatives if not answered[row, person]]
        expected.append(np.mean([(a > b) + (a == b) / 2 for a in own for b in others]))

    assert len(expected) >= 5
    assert cases.linear_auc(skills, expertise[:, cases.people]) == pytest.approx(expected)
    assert cases.auc(lambda rows: scores[rows], 12) == pytest.approx(expected)
    assert (cases.note is not None) == (most == (5, 12))


def test_a_person_needs_an_answered_and_an_unanswered_question():
    answered = sparse.csr_array(np.array([[1.0, 1, 1], [0, 1, 1], [0, 1, 0]]))
    assert Cases.of(answered, np.arange(3), np.array([1, 2]), (9, 9), 0).people.tolist() == [2]
