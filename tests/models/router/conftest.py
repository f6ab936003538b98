import polars as pl
import pytest

from tests.communities import encode
from tests.conversations import with_conversation
from whoknows.evaluation.replay import cut_of
from whoknows.models.router.model import Router
from whoknows.settings import Settings


@pytest.fixture(scope="session")
def settings():
    return Settings(router={"shortlist": 20}, lda={"topics": 16})


@pytest.fixture(scope="session")
def forum(community):
    return with_conversation(community)


@pytest.fixture(scope="session")
def encoded_forum(forum, settings):
    return encode(forum, settings)


@pytest.fixture(scope="module")
def history(encoded_forum):
    return encoded_forum[0]


@pytest.fixture(scope="module")
def encoder(encoded_forum):
    return encoded_forum[1]


@pytest.fixture(scope="module")
def cut(history, settings):
    return cut_of(history.questions.table["created"], settings)


@pytest.fixture(scope="module")
def fitted(history, cut, settings):
    return Router.fit(history.before(cut), settings)


@pytest.fixture(scope="module")
def router(fitted, history):
    return fitted.observe(history)


@pytest.fixture(scope="module")
def later(history, cut):
    """The questions after the cut, as they were asked."""
    return history.questions[len(history.before(cut).questions) :].known_at(pl.col("created"))
