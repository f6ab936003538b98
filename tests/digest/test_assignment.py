import itertools

import numpy as np
import pytest

from whoknows.digest.assignment import Limits, Pairs, assign, shortlist


def solved(chances, places, room, worth=1.0):
    questions, people = np.shape(chances)
    limits = Limits(np.full(questions, places), np.full(questions, worth), np.full(people, room))
    return assign(shortlist(np.array(chances), limits), limits)


def listed(pairs):
    return sorted(zip(pairs.questions.tolist(), pairs.people.tolist(), strict=True))


def test_the_best_known_person_goes_where_nobody_else_can():
    assert listed(solved([[0.5, 0.4], [0.45, 0.01]], places=1, room=1)) == [(0, 1), (1, 0)]


def test_a_second_person_is_worth_less_than_a_first():
    assert listed(solved([[0.9, 0.6], [0.1, 0.5]], places=2, room=1)) == [(0, 0), (1, 1)]


def test_the_question_worth_more_gets_the_only_person():
    assert listed(solved([[0.5], [0.3]], places=3, room=1, worth=[0.1, 1])) == [(1, 0)]


def test_a_chance_of_zero_rules_a_pair_out():
    assert listed(solved([[0.0, 0.0], [0.0, 1e-6]], places=3, room=5)) == [(1, 1)]
    assert listed(solved([[0.0]], places=3, room=5)) == []


@pytest.mark.parametrize("seed", range(10))
def test_it_comes_close_to_the_best_of_all_assignments(seed):
    chances = np.random.default_rng(seed).uniform(0, 0.8, (3, 5)) ** 2
    people = np.arange(5)
    everyone = (np.array(choice) for choice in itertools.product(range(3), repeat=5))
    best = max(
        3 - Pairs(choice, people, chances[choice, people]).misses(3).sum()
        for choice in everyone
        if np.bincount(choice).max() <= 2
    )
    assert 0.98 * best <= 3 - solved(chances, 2, 1).misses(3).sum() <= best + 1e-9


def test_limits_hold_when_everyone_wants_the_same_people():
    generator = np.random.default_rng(0)
    chances = generator.uniform(0.5, 1, (200, 300)) / np.arange(2, 302)
    places, room = generator.integers(1, 4, 200), generator.integers(1, 6, 300)
    pairs = solved(chances, places, room)
    assert (np.bincount(pairs.questions, minlength=200) <= places).all()
    assert (np.bincount(pairs.people, minlength=300) <= room).all()
    assert len(set(listed(pairs))) == len(pairs.people) > 0.9 * places.sum()
