"""How replies are spelt, the same in the terminal and over HTTP."""

import json
from datetime import date
from typing import Any


def as_json(content: Any) -> str:
    """Dataclasses become objects, and times ISO 8601."""
    return json.dumps(content, default=lambda v: v.isoformat() if isinstance(v, date) else vars(v))


def chance(value: float) -> str:
    return "<0.1%" if value < 0.0005 else f"{value:.{0 if value >= 0.095 else 1}%}"
