"""Whether the posts at hand are recent enough to ask people about."""

from datetime import datetime, timedelta

from whoknows.digest.limits import CLOCK_DRIFT
from whoknows.settings.digest import DigestSettings
from whoknows.storage.attempts import latest_reading
from whoknows.storage.workspace import Home

_CURE = "`whoknows refresh SOURCE` reads it"


def why_stale(home: Home, settings: DigestSettings, now: datetime) -> str | None:
    """Why nothing may be sent. A question that looks open may have been answered since."""
    reading = latest_reading(home)
    if reading is None:
        return f"There is no record of when the source was read. {_CURE}."
    if reading.read is None:
        return f"The latest attempt to read the source failed: {reading.error}"
    if reading.shrunk:
        return (
            "The latest read lacked much of the history, so answered questions may look open. "
            "`whoknows status` says more."
        )
    age = now - datetime.fromisoformat(reading.read)
    if age < -CLOCK_DRIFT:
        return f"The latest read is dated after the present. Check the clock. {_CURE} again."
    if age > timedelta(hours=settings.fresh_hours):
        return (
            f"The source was last read {age // timedelta(hours=1):,} hours ago, and "
            f"digest.fresh_hours allows {settings.fresh_hours:g}. {_CURE} again."
        )
    return None
