"""Learns who knows what in a Q&A community, and routes each new question to them."""

import importlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Libraries read these when they load. Whatever the user has set stands.
_ENVIRONMENT = {
    # Nothing sends telemetry.
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    # Our log shows in the Prefect UI when there is a run to show it in.
    "PREFECT_LOGGING_EXTRA_LOGGERS": "whoknows",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    # Memory that polars has freed goes back to the system, where NumPy can use it.
    "_RJEM_MALLOC_CONF": "muzzy_decay_ms:0",
    # Threads that spin while they wait make LightGBM many times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_THREAD_TIMEOUT": "16",
}
os.environ.update({name: value for name, value in _ENVIRONMENT.items() if name not in os.environ})


def _find_room_for_compiled_code() -> None:
    """numba keeps it beside the source or in the home folder, and fails if it can do neither."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")  # noqa: PTH111
    for folder in (Path(__file__).with_name("__pycache__"), user_cache):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return
    import atexit
    import shutil
    import tempfile

    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="whoknows-")
    atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)


if "NUMBA_CACHE_DIR" not in os.environ:
    _find_room_for_compiled_code()

if TYPE_CHECKING:
    from whoknows.errors import WhoknowsError
    from whoknows.loading import load
    from whoknows.models.iglms.estimator import IGLMS
    from whoknows.solver.regression import fused_regression

__all__ = ["IGLMS", "WhoknowsError", "fused_regression", "load"]

_HOMES = {
    "IGLMS": "whoknows.models.iglms.estimator",
    "WhoknowsError": "whoknows.errors",
    "fused_regression": "whoknows.solver.regression",
    "load": "whoknows.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whoknows' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
