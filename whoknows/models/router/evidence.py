"""All that the router counts. It follows `observe`, and can be read as it stood at any moment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.community import VOTE_KIND
from whoknows.history import Questions
from whoknows.models.router import features
from whoknows.models.router.events import Events
from whoknows.models.router.facet import Facet
from whoknows.models.router.posts import Posts
from whoknows.models.router.tally import Tally
from whoknows.models.router.timeline import Moments, Timeline
from whoknows.work import blocks, in_threads

# The days over which counts fade.
MONTH, HALF_YEAR, YEARS = 30.0, 180.0, 1500.0
ACTIVITY = (0.15, 1.0, 5.0, MONTH, HALF_YEAR, YEARS)
FACETS = {
    "words": (YEARS,),
    "tags": (YEARS,),
    "hour": (MONTH, HALF_YEAR),
    "weekend": (HALF_YEAR,),
    "asker": (YEARS,),
    "standing": (HALF_YEAR,),
}
HABITS = {
    "answers within the hour": HALF_YEAR,
    "prompt answers this week": 5.0,
    "first answers": HALF_YEAR,
    "visits this month": MONTH,
    "returns": YEARS,
    "log delay": HALF_YEAR,
    "log length": HALF_YEAR,
}
ASKING = {"questions today": 1.0, "questions": YEARS, "answers to own questions": YEARS}
# Only a text's most telling words count, which bounds the time and memory that it takes.
QUESTION_WORDS, THREAD_WORDS = 20, 24
# Around a question's own hour, the weights of those in which its answers get written.
COMING_HOURS = {-1: 1.0, 0: 2.0, 1: 2.0, 2: 1.5, 3: 1.0, 4: 1.0}
USUAL_LENGTH = 40  # words in an answer


@dataclass(frozen=True)
class Evidence:
    """An answer to one's own question counts under `asking`, and nowhere else."""

    people: pl.Series
    arrivals: np.ndarray  # the tick of each person's first answer
    timeline: Timeline
    idf: np.ndarray
    tags: pl.Series  # sorted
    askers: pl.Series  # sorted
    site: Events  # all answers, under the key 0
    pace: Tally  # under the key 0: questions, and answers by people who had answered before
    asked: Events  # questions, by asker
    # By person:
    activity: Tally
    habits: Tally
    asking: Tally
    votes: Tally
    facets: dict[str, Facet]

    @classmethod
    def of(cls, posts: Posts) -> "Evidence":
        history, timeline = posts.history, posts.timeline
        owned, arrivals = posts.asker >= 0, _arrivals(posts)
        evidence = cls(
            people=history.people,
            arrivals=arrivals,
            timeline=timeline,
            idf=history.idf,
            tags=features.tag_names(history.questions),
            askers=posts.askers,
            site=Events.of(timeline, 0 * posts.person, posts.answered)[0],
            pace=_pace(posts, arrivals),
            asked=Events.of(timeline, posts.asker[owned], posts.asked[owned])[0],
            activity=Tally.of(timeline, posts.person, posts.answered, ACTIVITY),
            habits=_habits(posts),
            asking=_asking(posts),
            votes=_votes(posts),
            facets={},
        )
        found = evidence._features_of_answers(posts)
        facets = {name: Facet.of(posts, found.pop(name), fading) for name, fading in FACETS.items()}
        return replace(evidence, facets=facets)

    def features_of(self, questions: Questions, moments: Moments) -> dict[str, sparse.csr_array]:
        """Questions × features, for each facet. A row is empty where a question does not say."""
        return self._context(questions, moments.ticks) | {
            "words": features.word_features(questions.words, self.idf, QUESTION_WORDS),
            "hour": features.hour_features(questions.table["created"], COMING_HOURS),
        }

    def askers_of(self, questions: Questions) -> np.ndarray:
        """Each asker's row among the people, or -1."""
        rows = self._rows
        return np.array([rows.get(id_, -1) for id_ in questions.table["asker_id"].to_list()], int)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.people.to_list())}

    def _features_of_answers(self, posts: Posts) -> dict[str, sparse.csr_array]:
        history = posts.history

        def thread_words(block: slice) -> sparse.csr_array:
            words = history.questions.words[posts.question[block]]
            words += history.answer_words[posts.answer[block]]
            return features.word_features(words, self.idf, THREAD_WORDS)

        words = in_threads(thread_words, blocks(len(posts.answer), 20_000) or [slice(0)])
        context = self._context(history.questions, posts.asked)
        return {name: matrix[posts.question] for name, matrix in context.items()} | {
            "words": sparse.vstack(words, format="csr"),
            "hour": features.hour_features(history.answers["created"], {0: 1.0})[posts.answer],
        }

    def _context(self, questions: Questions, ticks: np.ndarray) -> dict[str, sparse.csr_array]:
        """The features that an answer takes from its question."""
        asker_ids = questions.table["asker_id"]
        asker = features.places_in(self.askers, asker_ids)
        asked = self.asked.count(asker, ticks)
        has_answered = self.activity.events.count(self.askers_of(questions), ticks) > 0
        # A newcomer, someone who has asked before, a regular asker, or an answerer.
        standing = np.where(has_answered, 3, np.digitize(asked, [1, 4]))
        return {
            "tags": features.tag_features(questions, self.tags),
            "weekend": features.weekend_features(questions),
            "asker": features.one_hot(asker, len(self.askers)),
            "standing": features.one_hot(np.where(asker_ids.is_null(), -1, standing), 4),
        }


def _arrivals(posts: Posts) -> np.ndarray:
    answerers = posts.timeline.answerers
    arrivals = np.full(len(posts.history.people), len(answerers))
    ticks = np.flatnonzero(answerers >= 0)
    np.minimum.at(arrivals, answerers[ticks], ticks)
    return arrivals


def _pace(posts: Posts, arrivals: np.ndarray) -> Tally:
    by_candidates = arrivals[posts.person] < posts.asked[posts.question]
    ticks = np.append(posts.asked, posts.answered[by_candidates])
    asks = posts.timeline.answerers[ticks] < 0
    return Tally.of(posts.timeline, 0 * ticks, ticks, (MONTH, MONTH), np.array([asks, ~asks]))


def _habits(posts: Posts) -> Tally:
    """How people answer: how soon, whether first, after how long away, and at what length."""
    timeline = posts.timeline
    days = timeline.days[posts.answered]
    delay = days - timeline.days[posts.asked[posts.question]]
    first = pl.Series(posts.question).is_first_distinct().to_numpy()
    pauses = pl.col("day").diff().over("person").fill_null(np.inf)
    away = pl.DataFrame({"day": days, "person": posts.person}).select(pauses)["day"].to_numpy()
    lengths = posts.history.answer_words.sum(axis=1)[posts.answer]
    weights = {
        "answers within the hour": delay < 1 / 24,
        "prompt answers this week": delay < 2,
        "first answers": first,
        "visits this month": away > 0.5,
        "returns": away > 7,
        "log delay": np.log(delay + 0.01),
        "log length": np.where(lengths > 0, np.log((lengths + 1) / USUAL_LENGTH), 0),
    }
    series = np.array([weights[name] for name in HABITS], np.float32)
    return Tally.of(timeline, posts.person, posts.answered, (*HABITS.values(),), series)


def _asking(posts: Posts) -> Tally:
    timeline, answerer = posts.timeline, posts.asker_as_person >= 0
    people = np.append(posts.asker_as_person[answerer], timeline.answerers[posts.self_answered])
    ticks = np.append(posts.asked[answerer], posts.self_answered)
    asks = timeline.answerers[ticks] < 0
    return Tally.of(timeline, people, ticks, (*ASKING.values(),), np.array([asks, asks, ~asks]))


def _votes(posts: Posts) -> Tally:
    """One series for each kind of vote."""
    votes = posts.history.votes
    people = posts.history.answers["person"].gather(votes["answer"]).to_numpy()
    kinds = np.array([votes["kind"] == kind for kind in VOTE_KIND.categories])
    return Tally.of(posts.timeline, people, posts.voted, (HALF_YEAR,) * len(kinds), kinds)
