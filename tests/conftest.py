import json
import logging
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.communities import encode, gather, train, write_source
from whoknows import cli
from whoknows.settings import Settings
from whoknows.sources.synthetic import Synthetic

# Tests keep away from the user's own Prefect server, workspace and notifications.
os.environ["PREFECT_HOME"] = str(Path(tempfile.gettempdir(), "whoknows-tests-prefect"))
for variable in ("PREFECT_API_URL", "WHOKNOWS_WORKSPACE", "WHOKNOWS_NOTIFY", "WHOKNOWS_TOKEN"):
    os.environ.pop(variable, None)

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


@pytest.fixture(scope="session")
def source(community, tmp_path_factory):
    return write_source(community, tmp_path_factory.mktemp("source") / "planted")


@pytest.fixture(scope="session")
def workspace(source, tmp_path_factory):
    """A workspace with the planted community's model published. Tests must not change it."""
    folder = tmp_path_factory.mktemp("workspace")
    train(source, folder)
    return folder


@pytest.fixture
def own_workspace(workspace, tmp_path):
    """A copy of `workspace`, to change."""
    return shutil.copytree(workspace, tmp_path / "workspace")


class Finished:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Runs `whoknows ARGUMENTS` in this process."""

    def run(*arguments):
        log = logging.getLogger("whoknows")
        handlers, code = list(log.handlers), 0
        capsys.readouterr()
        try:
            cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        finally:
            log.handlers[:], log.propagate = handlers, True
        return Finished(code, *capsys.readouterr())

    return run
