"""All the groups of features, side by side."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whoknows.asof.keys import UNKNOWN
from whoknows.models.router.features.activity import MINUTES, Activity, TimeOfDay, Waiting
from whoknows.models.router.features.context import Context, answer_rates
from whoknows.models.router.features.likeness import Likeness
from whoknows.models.router.features.record import Record
from whoknows.models.router.features.subject import Neighbours, Overlap
from whoknows.models.router.observed import Observed
from whoknows.models.router.queries import Queries
from whoknows.models.router.shortlist import Shortlist

LONGEST_WAIT = 60.0  # days; training sees no longer one, so beyond it only the answer rate falls
_STEP, _MOST_STEPS = np.float32(1 / 256), np.iinfo(np.int16).max  # features lie within ±128


class Votes(NamedTuple):
    share: np.ndarray  # of those that made the shortlist


class Asker(NamedTuple):
    """Their earlier answers to the same asker."""

    share: np.ndarray
    recency: np.ndarray


class Mentions(NamedTuple):
    mentioned: np.ndarray
    shared: np.ndarray  # the same, divided among all who are


class Comments(NamedTuple):
    """On this very question."""

    called: np.ndarray
    commented: np.ndarray
    commented_lately: np.ndarray


class Groups(NamedTuple):
    shortlist: Votes
    activity: Activity
    time_of_day: TimeOfDay
    waiting: Waiting
    tags: Overlap
    words: Overlap
    neighbours: Neighbours
    likeness: Likeness
    asker: Asker
    mentions: Mentions
    comments: Comments


# The group of each feature, in the order of `Features.values`. The shortlist's share comes first.
GROUP_OF = np.array([name for name, group in Groups.__annotations__.items() for _ in group._fields])


@dataclass(frozen=True)
class Features:
    people: np.ndarray  # questions × places, padded with -1
    values: np.ndarray  # questions × features × places
    context: np.ndarray  # questions × the fields of `Context`, float32

    @classmethod
    def of(cls, shortlist: Shortlist, queries: Queries, observed: Observed) -> "Features":
        people = shortlist.people
        record = Record.of(people, queries, observed)
        (tags, known_tags), (words, known_words), (asker, _) = (
            Overlap.of(matches, people, record, queries, observed)
            for matches in (shortlist.tags, shortlist.words, shortlist.asker)
        )
        neighbours = Neighbours.of(shortlist.words, people, queries, observed)
        involved = shortlist.involved
        mentioned = np.sign(involved.mentioned.by_place(people))
        in_comments = involved.called, involved.commented, involved.commented_lately
        groups = Groups(
            Votes(np.log(shortlist.listed_shares() + 1e-4)),
            Activity.of(record, queries),
            TimeOfDay.of(record, queries),
            Waiting.of(record, queries),
            tags,
            words,
            neighbours,
            Likeness.of(record, queries, observed),
            Asker(asker.share, asker.recency),
            Mentions(mentioned, mentioned / mentioned.sum(axis=1, keepdims=True).clip(1)),
            Comments._make(np.log1p(parts.by_place(people)) for parts in in_comments),
        )
        wait = np.minimum(queries.wait, LONGEST_WAIT)
        context = Context(
            answer_rate=np.log(answer_rates(queries, observed)),
            hours_waited=np.log1p(24 * wait),
            days_waited=np.log1p(wait),
            timed=queries.timed,
            staleness=np.log(queries.staleness + MINUTES),
            known_tags=np.log1p(known_tags),
            known_words=known_words,
            nearest=neighbours.nearest.max(axis=1),
            has_asker=queries.asker != UNKNOWN,
            answers_to_asker=np.log1p(shortlist.asker.answers.totals),
            asker_answers=shortlist.askers >= 0,
            comments=np.log1p(involved.comments),
            follow_ups=np.log1p(involved.follow_ups),
        )
        values = np.concatenate([feature for group in groups for feature in group], axis=1)
        shape = len(people), len(GROUP_OF), people.shape[1]
        return cls(people, values.reshape(shape), np.array(context, np.float32).T.copy())


@dataclass(frozen=True)
class PackedFeatures:
    """Those of training examples, which are the bulk of a fit's memory, at two bytes each.

    They are whole multiples of `_STEP`. NumPy takes ten times as long to convert float16.
    """

    people: np.ndarray
    steps: np.ndarray
    context: np.ndarray

    @classmethod
    def empty(cls, questions: int, places: int) -> "PackedFeatures":
        return cls(
            np.empty((questions, places), np.int32),
            np.empty((questions, len(GROUP_OF), places), np.int16),
            np.empty((questions, len(Context._fields)), np.float32),
        )

    def __getitem__(self, rows: slice | np.ndarray) -> Features:
        return Features(self.people[rows], self.steps[rows] * _STEP, self.context[rows])

    def __setitem__(self, rows: slice | np.ndarray, part: Features) -> None:
        steps = np.rint(part.values / _STEP).clip(-_MOST_STEPS, _MOST_STEPS)
        self.people[rows], self.steps[rows], self.context[rows] = part.people, steps, part.context
