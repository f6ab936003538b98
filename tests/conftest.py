from pathlib import Path

import pytest
from hypothesis import settings

import whoknows  # noqa: F401  (switches telemetry off before Prefect loads)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real communities in ../shared/data are absent")
    return folder
