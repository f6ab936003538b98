"""Which questions count as open."""

from pydantic import Field

from whoknows.settings.digest import CENTURY
from whoknows.settings.section import Section


class OpenSettings(Section):
    """Which questions count as open, for digests, the Open page and `suggest`."""

    skip_categories: tuple[str, ...] = Field(
        (), description="Questions in these categories are never routed."
    )
    skip_tags: tuple[str, ...] = Field(
        (), description="Questions with any of these tags are never routed."
    )
    skip_authors: tuple[str, ...] = Field(
        (), description="Questions by these people, given by id, handle or name, are never routed."
    )
    skip_announcements: bool = Field(
        True, description="On a forum, announcements, showcases and adverts are never routed."
    )
    quiet_days: float = Field(
        3,
        gt=0,
        le=CENTURY,
        description="Where solutions are marked, an unsolved question is open again once nobody "
        "has written in it for this many days.",
    )
