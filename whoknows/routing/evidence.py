"""All that the router counts. It follows `observe`, and can be read as it stood at any moment."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from whoknows.history import History, Questions, rows_of
from whoknows.routing import features
from whoknows.routing.facet import Facet
from whoknows.routing.tally import Tally
from whoknows.routing.timeline import Moments, Timeline

# The days over which counts fade.
MONTH, HALF_YEAR, YEARS = 30.0, 180.0, 1500.0
ACTIVITY = (0.02, 0.15, 1.0, 5.0, MONTH, HALF_YEAR, YEARS)
FACETS = {
    "tags": (5.0, HALF_YEAR, YEARS),
    "words": (HALF_YEAR, YEARS),
    "title": (YEARS,),
    "topics": (YEARS,),
    "hour": (MONTH, HALF_YEAR),
    "weekend": (HALF_YEAR,),
    "asker": (YEARS,),
    "asker's standing": (HALF_YEAR,),
}
# Only a text's most telling words count, which bounds the time and memory that it takes.
TITLE_WORDS, QUESTION_WORDS, THREAD_WORDS = 8, 24, 32


@dataclass(frozen=True)
class Evidence:
    """An answer to one's own question counts under `asking`, and nowhere else."""

    people: pl.Series
    arrivals: np.ndarray  # the tick of each person's first answer
    timeline: Timeline
    idf: np.ndarray
    tags: pl.Series  # sorted
    askers: pl.Series  # sorted
    site: Tally  # all answers, under the key 0
    asked: Tally  # questions, by asker
    # By person:
    activity: Tally
    habits: Tally
    asking: Tally
    votes: Tally
    facets: dict[str, Facet]

    @classmethod
    def of(cls, history: History) -> "Evidence":
        timeline, (asked, answered, voted) = Timeline.of(history)
        table = history.questions.table
        question, person = (history.answers[name].to_numpy() for name in ("question", "person"))
        asker_as_person = rows_of(table["asker_id"], history.people)
        helps = asker_as_person[question] != person
        askers = table["asker_id"].drop_nulls().unique().sort()
        asker = features.places_in(askers, table["asker_id"])
        arrivals = np.full(len(history.people), len(timeline.times))
        np.minimum.at(arrivals, person, answered)
        evidence = cls(
            people=history.people,
            arrivals=arrivals,
            timeline=timeline,
            idf=history.idf,
            tags=features.tag_names(history.questions),
            askers=askers,
            site=Tally.of(timeline, np.zeros(helps.sum(), int), answered[helps], ACTIVITY),
            asked=Tally.of(timeline, asker[asker >= 0], asked[asker >= 0], (YEARS,)),
            activity=Tally.of(timeline, person[helps], answered[helps], ACTIVITY),
            habits=_habits(timeline, question[helps], asked, answered[helps]),
            asking=_asking(timeline, asker_as_person, asked, answered[~helps]),
            votes=_votes(timeline, history, voted),
            facets={},
        )
        when_asked = Moments(asked, timeline.days[asked], timeline.days)
        found = evidence.features_of(history.questions, when_asked)
        found = {name: matrix[question[helps]] for name, matrix in found.items()}
        threads = history.questions.words[question] + history.answer_words
        found["words"] = features.word_features(threads[helps], history.idf, THREAD_WORDS)
        facets = {
            name: Facet.of(timeline, found[name], answered[helps], len(history.people), fading)
            for name, fading in FACETS.items()
        }
        return replace(evidence, facets=facets)

    def features_of(self, questions: Questions, moments: Moments) -> dict[str, sparse.csr_array]:
        """Questions × features, for each facet. A row is empty where a question does not say."""
        asker_ids = questions.table["asker_id"]
        asker = features.places_in(self.askers, asker_ids)
        asked = self.asked.read(asker[:, None], moments)[0][0, :, 0]
        answers = self.activity.read(self.askers_of(questions)[:, None], moments)[0][-1, :, 0]
        # A newcomer, someone who has asked before, a regular asker, or an answerer.
        standing = np.where(answers > 0, 3, np.digitize(asked, [0.01, 3]))
        return {
            "tags": features.tag_features(questions, self.tags),
            "words": features.word_features(questions.words, self.idf, QUESTION_WORDS),
            "title": features.word_features(questions.title_words, self.idf, TITLE_WORDS),
            "topics": features.topic_features(questions),
            "hour": features.hour_features(questions),
            "weekend": features.weekend_features(questions),
            "asker": features.one_hot(asker, len(self.askers)),
            "asker's standing": features.one_hot(np.where(asker_ids.is_null(), -1, standing), 4),
        }

    def askers_of(self, questions: Questions) -> np.ndarray:
        """Each asker's row among the people, or -1."""
        return rows_of(questions.table["asker_id"], self.people)


def _habits(
    timeline: Timeline, question: np.ndarray, asked: np.ndarray, ticks: np.ndarray
) -> Tally:
    """How people answer: how soon, whether first, and on how many separate visits."""
    person, days = timeline.answerers[ticks], timeline.days[ticks]
    delay = days - timeline.days[asked[question]]
    first = pl.Series(question).is_first_distinct().to_numpy()
    pauses = pl.col("day").diff().over("person").fill_null(np.inf)
    pause = pl.DataFrame({"day": days, "person": person}).select(pauses)["day"].to_numpy()
    series = [
        (delay < 0.05, HALF_YEAR),
        (delay < 2, 5.0),
        (delay < 2, HALF_YEAR),
        (first, HALF_YEAR),
        (pause > 0.5, MONTH),
        (pause > 0.5, HALF_YEAR),
        (pause > 7, YEARS),
        (np.log(delay + 0.01), HALF_YEAR),
    ]
    weights, fading = zip(*series, strict=True)
    return Tally.of(timeline, person, ticks, fading, np.array(weights, np.float32))


def _asking(timeline: Timeline, askers: np.ndarray, asked: np.ndarray, own: np.ndarray) -> Tally:
    """A person's questions over a day and over years, and their answers to their own."""
    people = np.append(askers[askers >= 0], timeline.answerers[own])
    ticks = np.append(asked[askers >= 0], own)
    asks = timeline.answerers[ticks] < 0
    return Tally.of(timeline, people, ticks, (1.0, YEARS, YEARS), np.array([asks, asks, ~asks]))


def _votes(timeline: Timeline, history: History, ticks: np.ndarray) -> Tally:
    """Up votes, down votes and accepted marks."""
    people = history.answers["person"].gather(history.votes["answer"]).to_numpy()
    kinds = history.votes["kind"].to_physical().to_numpy() == np.arange(3)[:, None]
    return Tally.of(timeline, people, ticks, (HALF_YEAR,) * 3, kinds)
