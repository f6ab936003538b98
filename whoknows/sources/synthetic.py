"""A made-up community with planted experts who come and go, for the demo, tests and benchmarks."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import polars as pl

from whoknows.community import ANSWERS, PEOPLE, QUESTIONS, TIME, VOTES, conform
from whoknows.sources.batch import Batch
from whoknows.work import blocks

SUBJECTS = {
    "bread": "sourdough starter dough crust oven yeast flour knead loaf crumb proofing rye",
    "bicycles": "chain derailleur brake tyre spoke saddle puncture gear pedal frame rim cassette",
    "gardening": "compost tomato seedling prune mulch aphid soil weed greenhouse frost bulb hedge",
    "telescopes": "eyepiece mirror nebula mount aperture planet tripod galaxy lens moon comet dew",
    "woodwork": "chisel dovetail plane varnish oak joint sandpaper lathe glue grain clamp plywood",
    "guitars": "fret string chord pickup amplifier tuning capo bridge strum neck arpeggio pick",
    "aquariums": "filter algae nitrate gravel guppy tank shrimp heater coral snail ammonia fin",
    "sailing": "jib keel anchor mooring tack rudder mast knot tide hull spinnaker harbour",
}
_COMMON = "problem best way keep getting new old small wrong help choose fix start change need try"
_TITLES = [
    "How do I fix a _ without harming the _?",
    "Why does my _ affect the _?",
    "What is the best _ for this _?",
    "Should I change the _ before the _?",
    "Is it wrong to keep an old _ with a new _?",
    "Which comes first, the _ or the _?",
]
_FIRST = "Ash Blake Casey Devon Eden Frankie Gale Harper Indigo Jules Kit Lane Morgan Noor Quinn"
_LAST = "Alder Birch Cedar Elm Fir Hazel Juniper Larch Maple Oak Pine Rowan Spruce Willow Yew"
_SYLLABLES = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]

START = datetime(2022, 1, 1, tzinfo=UTC)
DAYS = 730
_DAY = 86_400_000_000
_WORDS_PER_SUBJECT = 150
_TITLE_WORDS = 12
_CONTENDERS = 24  # people who see a question; those who are around may answer


@dataclass(frozen=True)
class Synthetic:
    """Words, subjects and activity all have the long tails of a real site."""

    questions: int = 3000
    people: int = 200
    seed: int = 0

    @cached_property
    def subjects(self) -> int:
        return max(len(SUBJECTS), self.people // 100)

    @cached_property
    def tags(self) -> pl.Series:
        made_up = [_made_up(number) for number in range(len(SUBJECTS), self.subjects)]
        return pl.Series([*SUBJECTS, *made_up])

    def subject_of(self, person_id: str) -> str:
        """The tag that a person was planted as an expert in."""
        return self.tags[int(person_id) % self.subjects]

    def batches(self) -> Iterator[Batch]:
        generator = np.random.default_rng(self.seed)
        arrives = generator.uniform(-0.4, 0.95, self.people) * DAYS
        leaves = arrives + generator.uniform(0.2, 0.9, self.people) * DAYS
        hours = generator.uniform(0, 1, self.people)
        asked = np.sort(generator.uniform(0, DAYS, self.questions))
        yield Batch(people=self._people(), notes=("This community is synthetic.",))
        for rows in blocks(self.questions, 50_000):
            days = asked[rows, None]
            subjects = _skewed(generator, self.subjects, len(days), 1.5)
            seen_by = self._contenders(generator, subjects)
            around = (arrives[seen_by] < days) & (days < leaves[seen_by])
            awake = 1 + np.cos(2 * np.pi * (days - hours[seen_by]))
            answering = generator.random(seen_by.shape) < 0.16 * around * awake
            pairs = np.unique(np.nonzero(answering)[0] * self.people + seen_by[answering])
            yield self._posts(generator, rows.start, days[:, 0], subjects, pairs)

    def _contenders(self, generator: np.random.Generator, subjects: np.ndarray) -> np.ndarray:
        shape = len(subjects), _CONTENDERS
        strays = generator.random(shape) < 0.12
        home = np.where(strays, generator.integers(self.subjects, size=shape), subjects[:, None])
        rank = _skewed(generator, max(1, self.people // self.subjects), shape, 2.5)
        return (rank * self.subjects + home) % self.people

    def _posts(
        self,
        generator: np.random.Generator,
        first: int,
        days: np.ndarray,
        subjects: np.ndarray,
        pairs: np.ndarray,
    ) -> Batch:
        rows, authors = np.divmod(pairs, self.people)
        answered = days[rows] + generator.exponential(0.15, len(rows))
        answers = pl.DataFrame(
            {
                "id": self.questions + first * self.people + pairs,
                "question_id": first + rows,
                "author_id": authors,
                "created": _times(answered),
                "body": self._bodies(generator, subjects[rows], 40),
                "score": generator.poisson(np.where(authors < 3 * self.subjects, 3, 1)),
            }
        )
        accepted = answers.sort("score", "id").unique("question_id", keep="last").sort("id")
        accepted = accepted.filter(pl.col("score") > 1)
        upvoted = answers.filter(pl.col("score") > 0).select(
            pl.col("id", "created").repeat_by("score").explode()
        )
        votes = pl.concat(
            posts.select(post_id="id", kind=pl.lit(kind), at=pl.col("created").dt.offset_by("1d"))
            for kind, posts in (("up", upvoted), ("accepted", accepted))
        )
        questions = pl.DataFrame(
            {
                "id": first + np.arange(len(days)),
                "asker_id": _skewed(generator, 3 * self.people, len(days), 1.2),
                "created": _times(days),
                "title": self._titles(generator, subjects),
                "body": self._bodies(generator, subjects, 60),
                "tags": self.tags.gather(subjects).reshape((-1, 1)).arr.to_list(),
                "closed": np.zeros(len(days), bool),
            }
        ).join(
            accepted.select(id="question_id", accepted_answer_id="id"),
            on="id",
            how="left",
            maintain_order="left",
        )
        return Batch(
            conform(questions, QUESTIONS), conform(answers, ANSWERS), votes=conform(votes, VOTES)
        )

    def _titles(self, generator: np.random.Generator, subjects: np.ndarray) -> pl.Series:
        """A pattern filled with two different words from among the subject's commonest."""
        first = _skewed(generator, _TITLE_WORDS, len(subjects), 1.5)
        second = (first + generator.integers(1, _TITLE_WORDS, len(subjects))) % _TITLE_WORDS
        parts = pl.DataFrame(
            {
                "title": pl.Series(_TITLES).gather(
                    generator.integers(len(_TITLES), size=len(first))
                ),
                "A": self._lexicon.gather(subjects * _WORDS_PER_SUBJECT + first),
                "B": self._lexicon.gather(subjects * _WORDS_PER_SUBJECT + second),
            }
        )
        before_a, before_b, rest = (pl.col("title").str.split("_").list.get(n) for n in range(3))
        return parts.select(pl.concat_str(before_a, "A", before_b, "B", rest)).to_series()

    def _bodies(
        self, generator: np.random.Generator, subjects: np.ndarray, words: int
    ) -> pl.Series:
        shape = len(subjects), words
        shared = self.subjects * _WORDS_PER_SUBJECT
        own = subjects[:, None] * _WORDS_PER_SUBJECT + _skewed(
            generator, _WORDS_PER_SUBJECT, shape, 4
        )
        common = shared + _skewed(generator, len(self._lexicon) - shared, shape, 5)
        chosen = np.where(generator.random(shape) < 0.3, own, common)
        return "<p>" + self._lexicon.gather(chosen.ravel()).reshape(shape).arr.join(" ") + "</p>"

    @cached_property
    def _lexicon(self) -> pl.Series:
        """Each subject's words, then the words that all share. Real words are the commonest."""
        size = self.subjects * _WORDS_PER_SUBJECT
        words = [_made_up(number) for number in range(size + 30 * int(self.questions**0.5))]
        starts = range(0, len(SUBJECTS) * _WORDS_PER_SUBJECT, _WORDS_PER_SUBJECT)
        for start, real in [*zip(starts, SUBJECTS.values(), strict=True), (size, _COMMON)]:
            words[start : start + len(real.split())] = real.split()
        return pl.Series(words)

    def _people(self) -> pl.DataFrame:
        first, last = _FIRST.split(), _LAST.split()
        names = [
            f"{first[n % len(first)]} {last[(n + n // len(first)) % len(last)]}"
            for n in range(self.people)
        ]
        return conform(pl.DataFrame({"id": range(self.people), "name": names}), PEOPLE)


def _skewed(
    generator: np.random.Generator, count: int, shape: int | tuple[int, int], skew: float
) -> np.ndarray:
    """Numbers below `count` from a power law that favours the small ones."""
    return (count * generator.random(shape) ** skew).astype(np.int64)


def _made_up(number: int) -> str:
    digits = np.unravel_index(number, (len(_SYLLABLES),) * 4)
    return "".join(_SYLLABLES[digit] for digit in reversed(digits))[: 6 if digits[0] == 0 else 8]


def _times(days: np.ndarray) -> pl.Series:
    return pl.Series((days * _DAY).astype(np.int64) + int(START.timestamp() * 1e6)).cast(TIME)
