from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.conversations import rewritten_from
from whoknows.asof.moments import DAY, microseconds
from whoknows.models.router import training
from whoknows.models.router.examples import examples_of
from whoknows.models.router.features.context import PACE_FADING, answer_rates
from whoknows.models.router.features.record import Record
from whoknows.models.router.features.subject import FAINTEST, Neighbours, Overlap
from whoknows.models.router.observed import THREAD_WORDS
from whoknows.models.router.profiles import ACTIVITY
from whoknows.models.router.queries import Queries
from whoknows.models.router.ranker import Network, log_shares
from whoknows.models.router.shortlist import Shortlist
from whoknows.models.router.words import telling_words
from whoknows.text.tfidf import tfidf

ROW, WAIT = 300, 1.5


@pytest.fixture(scope="module")
def examples(history, settings):
    return examples_of(history, settings)[0]


@pytest.mark.parametrize("row", [250, 800])
def test_no_feature_has_seen_what_came_after_its_moment(
    examples, forum, history, encoder, settings, row
):
    moment = forum.questions["created"][row]
    other, _ = examples_of(encoder.newer_history(rewritten_from(forum, moment), history), settings)
    # Later answers decide which questions are examples.
    both = np.intersect1d(examples.now, other.now)
    both = both[both <= microseconds(forum.questions["created"])[row - 1]]
    ours, theirs = (one.features[np.isin(one.now, both)] for one in (examples, other))
    assert np.ptp(ours.values, axis=2).any(axis=0).all(), "the test covers every feature"
    assert ours.context.std(axis=0).all()
    for name, values in vars(ours).items():
        np.testing.assert_array_equal(values, getattr(theirs, name))


def test_an_answerer_whom_the_shortlist_missed_stays_off_it(examples):
    assert not examples.answered[~examples.in_holdout].any(axis=1).all()


def test_the_gradient_is_the_slope_of_the_loss(examples):
    rows = np.flatnonzero(examples.answered.any(axis=1))[-30:]
    features, targets = examples.features[rows], training._Targets.of(examples)
    generator, (_, width, _) = np.random.default_rng(0), features.values.shape
    shapes = (4, width), (3, features.context.shape[1]), (3,), (3,)
    weights, direction = ([generator.normal(0, 0.1, shape) for shape in shapes] for _ in range(2))

    def loss(step):
        moved = Network(*(ours + step * way for ours, way in zip(weights, direction, strict=True)))
        scores, wanted = moved.forward(features).scores, targets.weights[rows]
        beyond = log_shares(np.where(targets.regular[rows], -1e4, scores)) * ~targets.regular[rows]
        return -(wanted * (log_shares(scores) + beyond)).sum() / len(rows)

    gradient = vars(training._gradient(Network(*weights), examples.features, targets, rows))
    slope = sum((part * way).sum() for part, way in zip(gradient.values(), direction, strict=True))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-3)


@given(st.integers(0, 1000))
def test_the_telling_words_are_those_of_highest_tfidf(seed):
    generator = np.random.default_rng(seed)
    counts = sparse.csr_array(
        generator.integers(3, size=(5, 9)) * generator.integers(2, size=(5, 1))
    )
    idf = generator.integers(1, 4, 9).astype(np.float32)
    starts, words, weights = telling_words(counts, idf, 4)
    for text, plain in enumerate(tfidf(counts, idf).toarray()):
        best = np.argsort(-plain, kind="stable")[: min(4, np.count_nonzero(plain))]
        places = slice(starts[text], starts[text + 1])
        assert words[places].tolist() == best.tolist()
        np.testing.assert_allclose(weights[places], plain[best] / np.linalg.norm(plain[best]), 1e-5)


@pytest.fixture(scope="module")
def read(router, history):
    """One question after its wait, its shortlist, and the answers that it may know."""
    question = history.questions[ROW : ROW + 1].known_at(pl.col("created") + timedelta(WAIT))
    queries = Queries.of(question, router.observed)
    past = history.before(question.table["known_at"][0])
    answers = past.answers.with_row_index().unique(
        ["question", "person"], keep="first", maintain_order=True
    )
    asked = past.questions.table[answers["question"]]
    answers = answers.with_columns(
        age=(queries.clock[0] - microseconds(answers["created"])) / DAY, tags=asked["tags"]
    ).filter(past.people.gather(answers["person"]) != asked["asker_id"])
    return queries, Shortlist.of(queries, router.observed, 20), answers


def test_a_record_holds_the_plain_counts(router, read):
    queries, shortlist, answers = read
    record = Record.of(shortlist.people, queries, router.observed)
    for place, person in enumerate(shortlist.people[0]):
        theirs = answers.filter(person=person)
        ages, during = theirs["age"].to_numpy(), microseconds(theirs["created"]) > queries.asked[0]
        faded = np.exp(-ages / ACTIVITY[:, None]).sum(axis=1)
        np.testing.assert_allclose(record.profile.answers[:, 0, place], faded, 1e-3, 1e-6)
        assert record.idle[0, place] == pytest.approx(ages.min())
        assert record.newer[0, place] == (during & (theirs["question"].to_numpy() > ROW)).sum()
        assert record.newer[0, place] + record.older[0, place] == during.sum()


def test_tags_and_neighbours_are_the_plain_sums(router, history, read):
    queries, shortlist, answers = read
    observed, people = router.observed, shortlist.people
    record = Record.of(people, queries, observed)
    tags, _ = Overlap.of(shortlist.tags, people, record, queries, observed)
    [tag] = history.questions.table["tags"][ROW]
    counts = Counter(answers.filter(pl.col("tags").list.contains(tag))["person"])
    plain = [counts[person] / (counts.total() + 1) + 0.002 for person in people[0]]
    np.testing.assert_allclose(np.exp(tags.share[0]), plain, 1e-5)

    words = history.questions.words[answers["question"].to_numpy()]
    words += history.answer_words[answers["index"].to_numpy()]
    threads, ours = (
        sparse.csr_array(terms[::-1], (len(terms.starts) - 1, len(history.idf)))
        for terms in (telling_words(words, history.idf, THREAD_WORDS), queries.words)
    )
    cosines = threads @ ours.toarray()[0]
    cosines *= cosines > FAINTEST
    plain = [cosines[answers["person"].to_numpy() == person].max() for person in people[0]]
    nearest = Neighbours.of(shortlist.words, people, queries, observed).nearest[0]
    np.testing.assert_allclose(nearest, plain, atol=0.005)


def test_the_answer_rate_is_that_of_the_questions_which_waited_as_long(router, history):
    question = history.questions[-1:].known_at(pl.col("created") + timedelta(WAIT))
    [rate] = answer_rates(Queries.of(question, router.observed), router.observed)
    asked = microseconds(history.questions.table["created"]) / DAY
    rows = history.answers["question"].to_numpy()
    delays, first = (
        microseconds(history.answers["created"]) / DAY - asked[rows],
        np.full(len(asked), np.inf),
    )
    np.minimum.at(first, rows, delays)
    weights = (first >= WAIT) / (1 + (asked[-1] - asked) / PACE_FADING) ** 2
    assert rate == pytest.approx(weights[rows].sum() / weights.sum(), rel=0.2)
