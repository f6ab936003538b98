import numpy as np
import pytest
from scipy import sparse, special

from whoknows.errors import WhoknowsError
from whoknows.settings import Settings
from whoknows.text.lda import fit_topics
from whoknows.text.skills import Neighbourhood, Skills
from whoknows.text.topics import exp_digamma


def test_further_parts_follow_the_topics_and_do_not_depend_on_the_batch(history, encoder):
    words, topics = history.questions.words, encoder.skills.topics.mixtures(history.questions.words)
    settings = Settings(skills={"parts": ["embeddings", "tfidf", "tags"], "columns": 5})
    embeddings = np.random.default_rng(0).random((words.shape[0], 3), np.float32)
    skills = Skills.fit(words, encoder.vocabulary, encoder.skills.topics, embeddings, settings)
    joined = skills.of(words, embeddings)[:]
    first, tags, reduced, last = np.split(joined, topics.shape[1] + np.array([0, 5, 10]), axis=1)
    assert first == pytest.approx(np.sqrt(topics), abs=0.004) and last.shape == embeddings.shape
    assert tags.any(axis=0).all()
    for part in first, reduced, last:
        assert np.linalg.norm(part, axis=1) == pytest.approx(1, abs=0.02)
    for row in range(0, len(joined), 7):
        assert np.array_equal(skills.of(words[[row]], embeddings[[row]])[0], joined[row])


def test_the_papers_skills_are_plain_topic_shares(history, encoder):
    words, topics = history.questions.words, encoder.skills.topics
    settings = Settings(skills={"parts": ["topics"], "roots": False})
    skills = Skills.fit(words, encoder.vocabulary, topics, None, settings).of(words, None)
    assert skills[:] == pytest.approx(topics.mixtures(words), abs=0.01)
    assert skills[:].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_question_without_words_gets_even_topics_and_nothing_else(history, encoder):
    skills = encoder.skills.of(sparse.csr_array((1, len(history.idf)), dtype=np.float32), None)
    assert np.ptp(skills[0][: skills.topics]) == 0 and not skills[0][skills.topics :].any()


def test_an_embedding_is_drawn_towards_the_questions_like_it():
    subjects = np.eye(20, dtype=np.float32)[np.arange(200) % 4]
    embeddings = subjects + np.random.default_rng(0).normal(0, 0.15, subjects.shape)
    blended = Neighbourhood.fit(embeddings, seed=0).of(embeddings)
    assert np.array_equal(blended.argmax(axis=1), subjects.argmax(axis=1))
    assert blended[:, 4:].std() < 0.9 * embeddings[:, 4:].std()


def test_flat_topics_are_refused():
    with pytest.raises(WhoknowsError, match="flat"):
        fit_topics(sparse.csr_array(np.ones((40, 10), np.float32)), Settings().lda, seed=0)


def test_the_digamma_series_is_close():
    values = np.geomspace(0.05, 1000, 50)
    assert exp_digamma(values) == pytest.approx(np.exp(special.digamma(values)), rel=2e-3)
