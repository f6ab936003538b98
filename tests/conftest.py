from pathlib import Path

import pytest
from hypothesis import settings

from tests.communities import encode, gather
from whoknows.settings import Settings
from whoknows.sources.synthetic import Synthetic

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real communities in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def planted():
    """The generator of the planted community; `subject_of` gives the right answers."""
    return Synthetic(questions=1200, people=96)


@pytest.fixture(scope="session")
def community(planted):
    return gather(planted.batches())


@pytest.fixture(scope="session")
def encoded(community):
    return encode(community, Settings(lda={"topics": 16}))


@pytest.fixture(scope="session")
def history(encoded):
    return encoded[0]


@pytest.fixture(scope="session")
def encoder(encoded):
    return encoded[1]
