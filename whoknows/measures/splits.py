"""The random split of Xie et al.: questions to train on, to choose settings on, and to test on."""

from dataclasses import dataclass

import numpy as np

from whoknows.errors import TooLittleHistory
from whoknows.history import History
from whoknows.settings import Settings

MIN_ANSWERS = 2
MOST_PEOPLE = 10_000  # enough for a mean AUC to about ±0.005, however large the community


@dataclass(frozen=True)
class Split:
    """Sorted row numbers: the people who take part, and their questions in three parts."""

    people: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    eligible: int  # the people with enough answers, of whom `people` may be a sample

    def training(self, history: History) -> History:
        """The history with the training answers alone."""
        asked = np.isin(history.answers["question"].to_numpy(), self.train)
        return history.with_answers(asked & np.isin(history.answers["person"], self.people))


def split_thirds(history: History, settings: Settings) -> Split:
    """Divide the questions of the people who answered at least two."""
    answered = history.answered()
    eligible = np.flatnonzero(answered.sum(axis=0) >= MIN_ANSWERS)
    people = np.sort(np.random.default_rng(settings.seed).permutation(eligible)[:MOST_PEOPLE])
    questions = np.flatnonzero(answered[:, people].sum(axis=1))
    if len(people) < 2 or len(questions) < 3:
        raise TooLittleHistory(
            f"Learning expertise needs 2 people with {MIN_ANSWERS} answers each, on 3 questions "
            f"or more; this community has {len(people)}, on {len(questions)}. "
            "Use a source with more answers."
        )
    held_out = max(1, int(len(questions) * settings.split.held_out))
    shuffled = np.random.default_rng(settings.seed).permutation(questions)
    test, validation, train = map(np.sort, np.split(shuffled, [held_out, 2 * held_out]))
    return Split(people, train, validation, test, len(eligible))
