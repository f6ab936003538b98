"""Learns who knows what in a Q&A community, and routes each new question to them."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# Set before Prefect or the model hub's client loads: nothing may send telemetry.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")

if TYPE_CHECKING:
    from whoknows.advisor import load
    from whoknows.errors import WhoknowsError
    from whoknows.models.iglms import IGLMS
    from whoknows.models.solver import fused_regression

__all__ = ["IGLMS", "WhoknowsError", "fused_regression", "load"]

_HOMES = {
    "IGLMS": "whoknows.models.iglms",
    "WhoknowsError": "whoknows.errors",
    "fused_regression": "whoknows.models.solver",
    "load": "whoknows.advisor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'whoknows' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
