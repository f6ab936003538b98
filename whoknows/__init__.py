"""Learns who knows what in a Q&A community, and routes each new question to them."""

import importlib
import os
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
    # Threads that spin while they wait make LightGBM many times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    "OPENBLAS_THREAD_TIMEOUT": "16",
}
os.environ.update({name: value for name, value in _ENVIRONMENT.items() if name not in os.environ})

if TYPE_CHECKING:
    from whoknows.errors import WhoknowsError
    from whoknows.models.iglms.estimator import IGLMS
    from whoknows.serving.advisor import load
    from whoknows.solver.regression import fused_regression

__all__ = ["IGLMS", "WhoknowsError", "fused_regression", "load"]

_HOMES = {
    "IGLMS": "whoknows.models.iglms.estimator",
    "WhoknowsError": "whoknows.errors",
    "fused_regression": "whoknows.solver.regression",
    "load": "whoknows.serving.advisor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whoknows' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
