"""Each language model against a plain loop over its formula, and through time."""

from collections import Counter, defaultdict
from dataclasses import replace
from math import exp, log
from typing import get_args

import numpy as np
import polars as pl
import pytest

from whoknows.community import TIME
from whoknows.models.retrieval import profiles, window
from whoknows.models.retrieval.holdout import Holdout
from whoknows.models.retrieval.language import (
    SMOOTHING,
    ClusterModel,
    QueryLikelihood,
    RelevanceModel,
)
from whoknows.settings import Settings
from whoknows.settings.retrieval import Profile

MU, FEEDBACK, CLUSTER = 50, 0.6, 0.3
MODELS = [QueryLikelihood, RelevanceModel, ClusterModel]
each_profile = pytest.mark.parametrize("profile", get_args(Profile))


def settings(profile):
    weights = {"smoothing": MU, "feedback_weight": FEEDBACK, "cluster_weight": CLUSTER}
    return Settings(retrieval={"profile": profile, "feedback_profiles": 3, **weights})


def until(history, row):
    return history.before(history.questions.table["created"][row])


@pytest.fixture(scope="module")
def small(history):
    """Its first answer is given twice, by the same person to the same question."""
    small = until(history, 80)
    rows = np.append(0, np.arange(small.answers.height))
    return replace(small, answers=small.answers[rows], answer_words=small.answer_words[rows])


@pytest.fixture(scope="module")
def asked(history):
    return history.questions[80:85]


def bag(matrix, row):
    words = matrix[[row]]
    return Counter(dict(zip(words.indices.tolist(), words.data.tolist(), strict=True)))


class Plain:
    """Profiles as bags of words, keyed by (person,) or (person, question)."""

    def __init__(self, history, profile):
        bags, seen = defaultdict(Counter), set()
        for row, pair in enumerate(history.answers.select("person", "question").rows()):
            words = bags[pair if profile.startswith("single") else pair[:1]]
            if pair not in seen:
                words += bag(history.questions.words, pair[1])
            if profile.endswith("qa"):
                words += bag(history.answer_words, row)
            seen.add(pair)
        self.bags, self.people = dict(sorted(bags.items())), len(history.people)
        self.everything = sum(bags.values(), Counter(range(len(history.idf))))
        self.size = self.everything.total()

    def collection(self, word, key=None):
        return self.everything[word] / self.size

    def ratios(self, query, background=None):
        background, ratios = background or self.collection, {}
        for key, words in self.bags.items():
            ratios[key] = 0
            for word, count in query.items():
                chance = (words[word] + MU * background(word, key)) / (words.total() + MU)
                ratios[key] += count / query.total() * log(chance / self.collection(word))
        return ratios

    def scores(self, query, background=None):
        ratios = self.ratios(query, background)
        return [max(r for key, r in ratios.items() if key[0] == p) for p in range(self.people)]


def best(values, count):
    """The largest values, and any that tie with the last of them in single precision."""
    floor = np.float32(sorted(values.values())[-count:][0])
    return Counter({key: value for key, value in values.items() if np.float32(value) >= floor})


@each_profile
def test_query_likelihood_matches_its_formula(small, asked, profile):
    plain = Plain(small, profile)
    expected = [plain.scores(bag(asked.words, row)) for row in range(len(asked))]
    scores = QueryLikelihood.fit(small, settings(profile)).score(asked)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@each_profile
def test_the_relevance_model_matches_its_formula(small, asked, profile):
    plain, expected = Plain(small, profile), []
    for row in range(len(asked)):
        question, relevant, query = bag(asked.words, row), Counter(), Counter()
        ratios = best(plain.ratios(question), 3)
        for key, ratio in ratios.items():
            likelihood = exp((ratio - max(ratios.values())) * question.total())
            for word, count in plain.bags[key].items():
                relevant[word] += likelihood * count / plain.bags[key].total()
        relevant = best(relevant, 20)
        for words, weight in (relevant, FEEDBACK), (question, 1 - FEEDBACK):
            query.update({word: weight * count / words.total() for word, count in words.items()})
        expected.append(plain.scores(query))
    scores = RelevanceModel.fit(small, settings(profile)).score(asked)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@each_profile
def test_the_cluster_model_matches_its_formula(small, asked, profile):
    plain, model = Plain(small, profile), ClusterModel.fit(small, settings(profile))
    cluster_of, clusters = dict(zip(plain.bags, model.clusters, strict=True)), defaultdict(Counter)
    for key, words in plain.bags.items():
        clusters[cluster_of[key]] += words

    def background(word, key):
        words = clusters[cluster_of[key]]
        return CLUSTER * words[word] / words.total() + (1 - CLUSTER) * plain.collection(word)

    expected = [plain.scores(bag(asked.words, row), background) for row in range(len(asked))]
    assert len(clusters) > 1
    np.testing.assert_allclose(model.score(asked), expected, atol=1e-5)


@each_profile
@pytest.mark.parametrize("kind", MODELS)
def test_known_at_equals_observing_only_the_earlier_posts(history, kind, profile):
    fitted = kind.fit(until(history, 40), settings(profile))
    rows = np.array([150, 41, 90, 91, 299])
    questions = history.questions[rows]
    replayed = fitted.observe(until(history, 300)).score(questions.known_at(pl.col("created")))
    for scores, row in zip(replayed, rows.tolist(), strict=True):
        [expected] = fitted.observe(until(history, row)).score(history.questions[row : row + 1])
        np.testing.assert_array_equal(scores[: len(expected)], expected)


def test_an_answer_is_unknown_at_its_own_moment(small, asked):
    model, last = QueryLikelihood.fit(small, settings("all-q")), small.answers["created"][-1]
    scores = model.score(asked.known_at(last))
    earlier = model.observe(small.before(last)).score(asked)
    np.testing.assert_array_equal(scores[:, : earlier.shape[1]], earlier)
    assert not np.array_equal(scores, model.score(asked))


@pytest.mark.parametrize("kind", MODELS)
def test_the_size_of_blocks_changes_nothing(history, small, kind, monkeypatch):
    questions = history.questions[60:70].known_at(pl.col("created"))
    expected = kind.fit(small, settings("all-qa")).score(questions)
    monkeypatch.setattr(profiles, "SUMS_AT_ONCE", 1)
    monkeypatch.setattr(window, "COUNTS_AT_ONCE", 50)
    np.testing.assert_array_equal(kind.fit(small, settings("all-qa")).score(questions), expected)


@each_profile
def test_clusters_follow_people_whose_rows_have_moved(small, asked, profile):
    model, last = ClusterModel.fit(small, settings(profile)), len(small.people) - 1
    answers = small.answers.with_columns(person=last - pl.col("person"))
    turned = replace(small, answers=answers, people=small.people.reverse())
    np.testing.assert_allclose(model.observe(turned).score(asked)[:, ::-1], model.score(asked))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("profile", ["all-q", "single-qa"])
@pytest.mark.parametrize("answers", [0, 1])
def test_people_without_answers_score_as_the_collection(small, asked, kind, profile, answers):
    bare = small.with_answers(np.arange(small.answers.height) < answers)
    model = kind.fit(bare, Settings(retrieval={"profile": profile}))
    assert not model.score(asked)[:, answers:].any()
    assert model.score(asked[:0]).shape == (0, len(small.people))


def test_undated_posts_count(small, asked):
    undated = pl.lit(None, TIME).alias("created")
    questions = replace(small.questions, table=small.questions.table.with_columns(undated))
    timeless = replace(small, questions=questions, answers=small.answers.with_columns(undated))
    model = QueryLikelihood.fit(timeless, Settings())
    np.testing.assert_array_equal(model.score(asked), model.observe(small).score(asked))


def test_tuning_finds_the_best_smoothing_and_keeps_what_is_set(history):
    holdout = Holdout.latest(until(history, 600), 100)

    def mrr(smoothing):
        model = QueryLikelihood.fit(holdout.past, Settings(retrieval={"smoothing": smoothing}))
        return holdout.mrr(model.observe(holdout.present).score)

    chosen = QueryLikelihood.tune(holdout, Settings()).retrieval.smoothing
    assert mrr(chosen) >= max(map(mrr, SMOOTHING[::2]))
    tuned = ClusterModel.tune(holdout, Settings(retrieval={"smoothing": 7})).retrieval
    assert tuned.smoothing == 7 and tuned.cluster_weight > 0
