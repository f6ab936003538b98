import numpy as np
import pytest

from whoknows.errors import TooLittleHistory
from whoknows.measures.splits import split_thirds
from whoknows.settings import Settings


def test_the_questions_of_people_with_two_answers_fall_into_disjoint_thirds(history):
    split, answered = split_thirds(history, Settings()), history.answered().toarray()
    assert split.people.tolist() == np.flatnonzero(answered.sum(axis=0) >= 2).tolist()
    together = sorted([*split.train, *split.validation, *split.test])
    assert together == np.flatnonzero(answered[:, split.people].any(axis=1)).tolist()
    assert len(split.test) == len(split.validation) == len(together) // 3
    assert set(split.training(history).answers["question"]) == set(split.train)


def test_the_seed_decides_the_split(history):
    first, again, other = (split_thirds(history, Settings(seed=s)).test for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_too_few_answers_are_named(history):
    with pytest.raises(TooLittleHistory, match="2 people with 2 answers"):
        split_thirds(history.with_answers(np.arange(history.answers.height) < 2), Settings())
