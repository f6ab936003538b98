"""How replies are spelt, the same in the terminal and over HTTP."""

import json
from datetime import UTC, date, datetime, timedelta
from typing import Any

_UNITS = {"year": 365.25 * 86_400, "month": 30.44 * 86_400, "day": 86_400, "hour": 3600}


def as_json(content: Any) -> str:
    """Dataclasses become objects, and times ISO 8601."""
    return json.dumps(content, default=lambda v: v.isoformat() if isinstance(v, date) else vars(v))


def chance(value: float) -> str:
    return "<0.1%" if value < 0.0005 else f"{value:.{0 if value >= 0.095 else 1}%}"


def counted(number: float, one: str, many: str | None = None) -> str:
    return f"{number:,.10g} {one if number == 1 else many or f'{one}s'}"


def day(time: date | str) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time.day} {time:%b} {time.year}"


def minute(time: str) -> str:
    moment = datetime.fromisoformat(time).astimezone(UTC)
    return f"{day(moment)}, {moment:%H:%M} UTC"


def span(length: timedelta) -> str:
    """In the largest unit of which there are two."""
    seconds = length.total_seconds()
    for unit, size in _UNITS.items():
        if seconds >= 2 * size:
            return counted(seconds // size, unit)
    return counted(max(1, seconds // 60), "minute")
