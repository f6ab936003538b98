"""Who gets which question: an assignment under limits, solved with HiGHS.

It maximises the expected number of questions that reach someone who answers,

    Σ_q worth_q · (1 − Π_{i asked about q} (1 − chance_qi)).

The product is not linear, so the first program maximises the plain sum of chances. Each later
one takes one person off every question and refills those places. With at most one newcomer a
question the objective is linear, so these steps are exact and never lose.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

DEPTH = 8  # candidates of each kind, beyond a question's places or a person's room


@dataclass(frozen=True)
class Limits:
    places: np.ndarray  # per question, how many more people it may go to
    worth: np.ndarray  # per question, what reaching an answerer adds to the objective
    room: np.ndarray  # per person, how many more questions they may get


@dataclass(frozen=True)
class Pairs:
    questions: np.ndarray
    people: np.ndarray
    chances: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.questions[rows], self.people[rows], self.chances[rows])

    def misses(self, questions: int) -> np.ndarray:
        """Per question, the chance that none of its people answers."""
        misses = np.ones(questions)
        np.multiply.at(misses, self.questions, 1 - self.chances)
        return misses


def shortlist(chances: Iterable[np.ndarray], limits: Limits) -> Pairs:
    """The pairs worth weighing, from each question's row of chances; 0 rules a pair out.

    Each question brings its likeliest people. As the same few lead most questions, it also brings
    the likeliest of those who would still have room had earlier questions simply taken the best.
    Each person brought in then adds their own likeliest questions.
    """
    room_left = limits.room.copy()
    favourites = _Favourites(len(limits.room), min(limits.room.max(), 50) + DEPTH)
    found = []
    for question, row in enumerate(chances):
        places = limits.places[question]
        free = _likeliest(np.where(room_left > 0, row, 0), places + DEPTH)
        room_left[free[:places]] -= 1
        people = np.append(free, _likeliest(row, places + DEPTH))
        found.append((np.full(len(people), question), people, row[people]))
        favourites.offer(question, row, limits.worth[question])
    wanted = np.unique(np.concatenate([people for _, people, _ in found]))
    pairs = Pairs(*map(np.concatenate, zip(*found, favourites.of(wanted), strict=True)))
    keys = pairs.questions * len(limits.room) + pairs.people
    return pairs[np.unique(keys, return_index=True)[1]]


def assign(pairs: Pairs, limits: Limits) -> Pairs:
    """The best of these pairs that keep within the limits."""
    values = pairs.chances * limits.worth[pairs.questions]
    chosen = _solve(pairs, values, limits.places, limits.room)
    most_places = limits.places.max()
    for step in range(most_places if most_places > 1 else 0):
        chosen[_in_place(pairs, chosen, step % limits.places)] = False
        kept = pairs[chosen]
        taken = np.bincount(kept.questions, minlength=len(limits.places))
        room = limits.room - np.bincount(kept.people, minlength=len(limits.room))
        gains = values * kept.misses(len(taken))[pairs.questions] * ~chosen
        chosen |= _solve(pairs, gains, np.minimum(limits.places - taken, 1), room)
    return pairs[chosen]


def _solve(pairs: Pairs, values: np.ndarray, places: np.ndarray, room: np.ndarray) -> np.ndarray:
    """A mask of the pairs with the greatest sum of values.

    This is a transport problem, so the vertex at which the simplex method ends is whole.
    """
    chosen = np.zeros(len(values), bool)
    live = np.flatnonzero((values > 0) & (places[pairs.questions] > 0) & (room[pairs.people] > 0))
    if not len(live):
        return chosen
    rows = np.append(pairs.questions[live], len(places) + pairs.people[live])
    columns = np.tile(np.arange(len(live)), 2)
    shape = len(places) + len(room), len(live)
    solution = linprog(
        -1e4 * values[live] / values[live].max(),  # lifts small chances above the tolerances
        A_ub=sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=shape),
        b_ub=np.append(places, room),
        bounds=(0, 1),
        method="highs-ds",
        options={"presolve": False},
    )
    chosen[live] = solution.x > 0.5
    return chosen


def _in_place(pairs: Pairs, chosen: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The chosen pair at the given place of each question, counting from its likeliest."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.lexsort((-pairs.chances[rows], pairs.questions[rows]))]
    questions = pairs.questions[rows]
    return rows[np.arange(len(rows)) - np.searchsorted(questions, questions) == place[questions]]


def _likeliest(row: np.ndarray, count: int) -> np.ndarray:
    best = np.argpartition(-row, min(count, len(row)) - 1)[:count]
    best = best[row[best] > 0]
    return best[np.lexsort((best, -row[best]))]


class _Favourites:
    """Each person's most valuable questions so far."""

    def __init__(self, people: int, count: int) -> None:
        self._values, self._chances = np.zeros((2, people, count))
        self._questions = np.zeros((people, count), np.int64)
        self._least = np.zeros(people)

    def offer(self, question: int, chances: np.ndarray, worth: float) -> None:
        people = np.flatnonzero(chances * worth > self._least)
        cells = people, self._values[people].argmin(axis=1)
        self._questions[cells] = question
        self._chances[cells] = chances[people]
        self._values[cells] = chances[people] * worth
        self._least[people] = self._values[people].min(axis=1)

    def of(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, places = np.nonzero(self._values[people])
        cells = people[rows], places
        return self._questions[cells], people[rows], self._chances[cells]
